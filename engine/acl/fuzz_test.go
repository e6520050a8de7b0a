package acl

import (
	"slices"
	"strings"
	"testing"
)

// Rules are refused, or make a user whose own rules survive being written as a line and read again.
func FuzzRules(f *testing.F) {
	f.Add("on,>two words,~a*,%R~b,%w~b,&c,db=2,+@all,-get,+object|encoding")
	f.Add("nopass,allchannels,&x,resetdbs,+,-@ALL,%~,(a),#00")
	f.Fuzz(func(t *testing.T, list string) {
		user, err := User{}.With(strings.Split(list, ","), nil)
		if err != nil {
			return
		}
		again, err := User{}.With(strings.Fields(strings.Join(user.Rules(), " ")), nil)
		if err != nil || !slices.Equal(again.Rules(), user.Rules()) || again.all != user.all || again.noPass != user.noPass {
			t.Fatalf("%q came back as %+v, %v", user.Rules(), again, err)
		}
	})
}
