//go:build interop

// Package browser drives Chromium for tests.
package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// patience is for a machine that is busy with other tests.
const patience = time.Minute

// A Tab is a page in a browser of its own. Its methods fail the test on any error.
type Tab struct {
	t   testing.TB
	ctx context.Context
}

// Open shows a page until the test ends. An uncaught exception or a breach of the page's security policy fails the test.
func Open(t testing.TB, url string) *Tab {
	t.Helper()
	program, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatal(err)
	}
	// chromedp turns the sandbox off only for root, for whom it cannot work.
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.WindowSize(1360, 900), chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
	})
	allocator, quit := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(allocator)
	messages, read := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(read)
		for m, err := range messages {
			if err != nil {
				return
			}
			if m.IsException() || m.Type == "error" && m.Source != "network" {
				t.Errorf("the page reported: %s", m)
			}
		}
	}()
	t.Cleanup(func() {
		_ = chromedp.Cancel(ctx)
		closeTab()
		quit()
		<-read
	})
	tab := &Tab{t, ctx}
	tab.Do(chromedp.Navigate(url))
	return tab
}

// Do runs actions.
func (tab *Tab) Do(actions ...chromedp.Action[chromedp.Void]) {
	tab.t.Helper()
	ctx, cancel := context.WithTimeout(tab.ctx, patience)
	defer cancel()
	if err := chromedp.Do(ctx, actions...); err != nil {
		tab.t.Fatal(err)
	}
}

// Type presses keys, wherever the focus is.
func (tab *Tab) Type(keys ...string) {
	tab.t.Helper()
	for _, key := range strings.Join(keys, "") {
		events := kb.Encode(key)
		if len(events) == 3 { // As from a keyboard, the character is part of the press, so that a page can prevent it.
			events[0].Text = events[1].Text
			events = slices.Delete(events, 1, 2)
		}
		for _, event := range events {
			if _, err := chromedp.Call(tab.ctx, input.DispatchKeyEvent, *event); err != nil {
				tab.t.Fatal(err)
			}
		}
	}
}

// Eval returns the value of an expression, once that has settled, as a string.
func (tab *Tab) Eval(expression string) string {
	tab.t.Helper()
	value, err := tab.eval(expression)
	if err != nil {
		tab.t.Fatalf("%s: %v", expression, err)
	}
	return value
}

func (tab *Tab) eval(expression string) (string, error) {
	ctx, cancel := context.WithTimeout(tab.ctx, patience)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[string]("(async () => String(await ("+expression+")))()", chromedp.EvalAwaitPromise))
}

// Await waits until an expression is true, also across reloads.
func (tab *Tab) Await(expression string) {
	tab.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(25 * time.Millisecond) {
		value, err := tab.eval("Boolean(await (" + expression + "))")
		if value == "true" {
			return
		}
		if time.Now().After(deadline) {
			tab.t.Fatalf("never true (%v): %s\nThe page shows:\n%.3000s", err, expression, tab.Eval("document.body.innerText"))
		}
	}
}

// See waits until the page shows each text. Any run of white space counts as one space.
func (tab *Tab) See(texts ...string) {
	tab.t.Helper()
	for _, text := range texts {
		tab.Await(fmt.Sprintf(`document.body.innerText.replace(/\s+/g, " ").includes(%s)`, Quote(text)))
	}
}

// Click clicks the link or button that shows a text, once there is one.
func (tab *Tab) Click(text string) {
	tab.t.Helper()
	tab.Await(fmt.Sprintf(`[...document.querySelectorAll("a, button")].find((e) => e.checkVisibility() && e.textContent === %s && !e.click())`, Quote(text)))
}

// Quote returns a string as JavaScript.
func Quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}
