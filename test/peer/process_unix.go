//go:build unix

package peer

import "syscall"

// Pause returns once the process stands still, and resume lets it go on.
func (p *Process) Pause() (resume func()) {
	check := func(err error) {
		if err != nil {
			p.t.Errorf("the node at %s: %v", p.Addr, err)
		}
	}
	check(p.cmd.Process.Signal(syscall.SIGSTOP))
	_, err := syscall.Wait4(p.cmd.Process.Pid, nil, syscall.WUNTRACED, nil)
	check(err)
	return func() { check(p.cmd.Process.Signal(syscall.SIGCONT)) }
}
