package account

import (
	"os/user"
	"strconv"
	"testing"
)

func TestEachWayToBecomeRootNamesTheUser(t *testing.T) {
	nobody, err := user.Lookup("nobody")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		env  map[string]string
		want string // "" for an error
	}{
		{nil, "0"},
		{map[string]string{"SUDO_UID": "1500"}, "1500"},
		{map[string]string{"PKEXEC_UID": "1500"}, "1500"},
		{map[string]string{"DOAS_USER": "nobody"}, nobody.Uid},
		{map[string]string{"DOAS_USER": "root"}, "0"},
		{map[string]string{"SUDO_UID": "0", "DOAS_USER": "nobody"}, nobody.Uid},
		{map[string]string{"SUDO_UID": "-1"}, ""},
		{map[string]string{"PKEXEC_UID": "dev"}, ""},
	} {
		got := ""
		if uid, err := namedUID(func(name string) string { return c.env[name] }); err == nil {
			got = strconv.Itoa(uid)
		}
		if got != c.want {
			t.Errorf("%v names user %q, want %q", c.env, got, c.want)
		}
	}
}
