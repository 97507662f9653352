package userfs

import (
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// maxXattrs bounds the values kept of one file. ACLs sort first, and always fit.
const maxXattrs = 256 << 10

var acls = []string{"system.posix_acl_access", "system.posix_acl_default"}

// An Xattr is an extended attribute that a file's owner can set: an access
// control list, or one of the user's own.
type Xattr struct {
	Name  []byte `json:"name"`
	Value []byte `json:"value"`
}

// Xattrs returns those of name that the user can read, sorted.
func (d *Dir) Xattrs(name string) (attrs []Xattr) {
	path := d.Handle() + "/" + name
	// Most files have none, which takes no change of identity to find.
	size, _ := unix.Llistxattr(path, nil)
	if size <= 0 {
		return nil
	}
	list := make([]byte, size)
	size, _ = unix.Llistxattr(path, list)
	names := slices.DeleteFunc(strings.Split(string(list[:max(size, 0)]), "\x00"), func(name string) bool {
		return !strings.HasPrefix(name, "user.") && !slices.Contains(acls, name)
	})
	if len(names) == 0 {
		return nil
	}
	slices.Sort(names)
	_ = d.user.do(func() error {
		room := maxXattrs
		for _, name := range names {
			if value, ok := getXattr(path, name); ok && len(value) <= room {
				attrs = append(attrs, Xattr{[]byte(name), value})
				room -= len(value)
			}
		}
		return nil
	})
	return attrs
}

func getXattr(path, name string) (value []byte, ok bool) {
	size, err := unix.Lgetxattr(path, name, nil)
	if err != nil {
		return nil, false
	}
	value = make([]byte, size)
	n, err := unix.Lgetxattr(path, name, value)
	return value, err == nil && n == size
}

// SetXattrs gives a new file attrs, in place of any ACL that it inherited.
func (d *Dir) SetXattrs(name string, attrs []Xattr) error {
	path := d.Handle() + "/" + name
	return d.user.do(func() error {
		for _, acl := range acls {
			if _, inherited := getXattr(path, acl); !inherited {
				continue
			}
			if err := unix.Lremovexattr(path, acl); err != nil {
				return err
			}
		}
		// An ACL goes last, since it may take away the right to set the others.
		for _, attr := range slices.Backward(attrs) {
			if err := unix.Lsetxattr(path, string(attr.Name), attr.Value, 0); err != nil {
				return err
			}
		}
		return nil
	})
}
