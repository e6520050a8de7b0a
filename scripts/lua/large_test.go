package lua

import (
	"fmt"
	"strings"
	"testing"
)

// sequence joins n copies of a format, each given its number from 1.
func sequence(n int, format string) string {
	var out strings.Builder
	for i := 1; i <= n; i++ {
		out.WriteString(strings.ReplaceAll(format, "@", fmt.Sprint(i)))
	}
	return out.String()
}

// Functions this large are cut into parts, across which everything must still work.
func TestLargeFunctions(t *testing.T) {
	padding := sequence(200, "n = n + 1 ")
	cases := []struct{ name, source, want string }{
		{"locals", "local n, t = 0, {'a'} " + padding + "local s = t[1] .. n " + padding + "return s .. n", "a200400"},
		{"upvalues", "local n, t = 0, {} local function f(p) " + padding + "t[1] = p return function() return p + n end end return f(5)() + t[1]", "210"},
		{"break", "local n = 0 while true do " + padding + "if n > 500 then break end " + padding + "end return n", "600"},
		{"until", "local n = 0 repeat local stop = n > 0 " + padding + "until stop return n", "400"},
		{"for", "local n = 0 for i, v in ipairs({1, 2}) do " + padding + "n = n + i * v end return n", "405"},
		{"results", "local function f(...) local n = 0 " + padding + "return n, ... end return select(3, f(7, 8))", "8"},
		{"tail call", "local function f(i) local n = 0 if i == 0 then return 'end' elseif i < 0 then " + padding + "end return f(i - 1) end return f(30000)", "end"},
		{"sum", "local x = #{1} return 0" + sequence(4900, " + x * @"), "12007450"},
		{"or", "local x = #{} return false" + sequence(500, " or x == @") + " or 'none'", "none"},
		{"elseif", "local x = 777 + #{} if x == 0 then " + sequence(800, "elseif x == @ then return 'is @' ") + "end", "is 777"},
		{"methods", "local o = {n = 0} function o:add(t) self.n = self.n + t[1] return self end return o" + sequence(300, ":add{@}") + ".n", "45150"},
		{"list", "local t = {" + sequence(3000, "@, ") + "(function() return 'x', 'y' end)()} return #t .. t[1234] .. t[3002]", "30021234y"},
		{"records", "local t = {" + sequence(400, "k@ = {id = @}, {@}, ") + "} return #t + t.k399.id + t[400][1]", "1199"},
		{"error line", "local n = 0\n" + sequence(300, "n = n + 1\n") + "return select(2, pcall(function() local n = n " + padding + "error('x') end))", "user_script:302: x"},
	}
	for _, stress := range []bool{false, true} {
		r := newTestRuntime(t, Config{StressCollector: stress})
		for _, c := range cases {
			if got, err := eval(r, c.source, Limits{}); got != c.want {
				t.Errorf("%s, stress %v: got %q, %v; want %q", c.name, stress, got, err, c.want)
			}
		}
	}
}

func TestSourcePastALimitIsRefused(t *testing.T) {
	r := newTestRuntime(t, Config{})
	for source, want := range map[string]string{
		strings.Repeat(" ", MaxSource+1):                                                                "over the limit of 1048576",
		"return " + strings.Repeat("{", 300):                                                            "chunk has too many syntax levels",
		"return 1" + strings.Repeat("+1", 20_000):                                                       "too complex",
		"return type(1" + strings.Repeat(",1", 300) + ")":                                               "too complex",
		"return " + strings.Repeat("next("+strings.Repeat("1,", 200), 9) + "1" + strings.Repeat(")", 9): "too complex",
		sequence(61, "local v@ = {} ") + "return function() return 1" + sequence(61, ", v@") + " end":   "function at line 1 has more than 60 upvalues",
	} {
		if _, err := eval(r, source, Limits{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %s", source, err, want)
		}
	}
}

// BenchmarkCompileShapes shows whether any shape of source makes compile time grow faster than its size.
func BenchmarkCompileShapes(b *testing.B) {
	r := newTestRuntime(b, Config{})
	locals := "local a, t = ... " + sequence(150, "local v@ = a ")
	for _, shape := range []struct{ name, head, item, tail string }{
		{"arithmetic", locals, "a=a+a*a-a/a ", ""},
		{"fields", locals, "t.x=t.y.z ", ""},
		{"logic", locals, "a=a and t or a and t ", ""},
		{"branches", locals, "if a then v1,v9,v77=v2,v140,a end ", ""},
		{"loops", locals, "for k in pairs(t) do for i=1,k do a=t[i] end end ", ""},
		{"globals", locals, "a=x ", ""},
		{"functions", locals, "a=function() return t end ", ""},
		{"strings", "return {", "'s@',", "}"},
		{"tables", "local a = ... return {", "{a},", "}"},
	} {
		for _, size := range []int{40 << 10, 400 << 10} {
			source := []byte(shape.head + sequence(size/len(shape.item), shape.item) + shape.tail)
			b.Run(fmt.Sprintf("%s/%dKB", shape.name, len(source)>>10), func(b *testing.B) {
				for b.Loop() {
					script, err := r.Compile("shape", source)
					if err != nil {
						b.Fatal(err)
					}
					script.Release()
				}
			})
		}
	}
}
