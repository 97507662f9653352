package rules

import (
	"slices"
	"strings"
)

// How a call's arguments divide into options and operands.

type option struct {
	name  string // with its dashes
	value value
	// off is set if it is given as in --name=false, or could turn out to be.
	off bool
	// follows names the option just before it, if that was given no value.
	follows string
}

// shortOptions spares an allocation for each letter of -rf.
var shortOptions = func() (names [256]string) {
	for c := range names {
		names[c] = "-" + string(rune(c))
	}
	return names
}()

// subcommandOptions holds the options that take a value after a subcommand, by
// program, where one letter means different things to different subcommands.
var subcommandOptions = map[string]map[string]string{"git": gitSubcommandOptions, "gh": ghSubcommandOptions}

// abbreviable lists, by program, the long options that matter and that it takes cut short.
// So it does those that take a value.
var abbreviable = map[string]string{
	"git": "--force --force-with-lease --force-create --delete --discard-changes --mirror --prune --hard --worktree --staged --dry-run",
}

// commonSwitches take no value, unless a program's description says that they do.
var commonSwitches = setOf(`-q -y --all --debug --delete --force --global --hard --if-present --json --quiet
	--recursive --silent --verbose --yes`)

// commonlyValued options take a value in most programs that have them, so what follows one excuses nothing.
var commonlyValued = setOf(`--body --comment --config --description --exclude --file --filter --host --include --label
	--message --name --notes --output --password --path --reason --repo --tag --title --token --username`)

// mayTakeValue reports whether an option that is not known to take a value might all the same.
func mayTakeValue(name string) bool {
	return name != "" && !commonSwitches[name] && !strings.HasPrefix(name, "--no-")
}

// parse sorts args into options and operands, as getopt would for p.
func (c *call) parse(p *program, args []value) {
	c.options, c.operands, c.dashes, c.doubtful = nil, make([]value, 0, len(args)), -1, nil
	r := argumentReader{rest: args, valued: p.valued, abbreviable: abbreviable[c.name]}
	subcommands := subcommandOptions[c.name] // until one has been met
	for len(r.rest) > 0 {
		remaining := r.rest
		arg := r.next()
		switch text := arg.Text; {
		case text == "--":
			c.dashes = len(c.operands)
			c.operands = append(c.operands, r.rest...)
			return
		case len(text) < 2 || text[0] != '-':
			if mayTakeValue(r.bare) {
				c.doubtful = append(c.doubtful, len(c.operands))
			}
			if p.ordered {
				c.operands = remaining
				return
			}
			if valued, ok := subcommands[text]; ok {
				r.valued, subcommands = valued, nil
			} else if !mayTakeValue(r.bare) {
				subcommands = nil
			}
			c.operands, r.bare = append(c.operands, arg), ""
		case text[1] == '-' || p.oneDash || len(text) > 2 && listed(r.valued, text):
			c.options = append(c.options, r.long(arg))
		default:
			c.options = r.appendShort(c.options, arg)
		}
	}
}

// An argumentReader takes options, with their values, from the front of a call's arguments.
type argumentReader struct {
	rest        []value
	valued      string
	abbreviable string
	bare        string // the option just read, if it was given no value
}

func (r *argumentReader) next() (arg value) {
	if len(r.rest) > 0 {
		arg, r.rest = r.rest[0], r.rest[1:]
	}
	return arg
}

// long reads --name, --name=value or --name value.
func (r *argumentReader) long(arg value) option {
	name, text, attached := strings.Cut(arg.Text, "=")
	name = r.inFull(name)
	o := option{name: name, value: arg.With(text), follows: r.bare}
	r.bare = ""
	switch {
	case attached:
		o.off = text == "" || !o.value.Known() || listed("false f 0 no off none null", strings.ToLower(text))
	case listed(r.valued, name):
		o.value = r.next()
	default:
		r.bare = name
		o.off = len(r.rest) > 0 && listed("false null", r.rest[0].Text) // as Node's tools read it
	}
	return o
}

// inFull returns the option that name is short for, or else name.
func (r *argumentReader) inFull(name string) string {
	if r.abbreviable == "" || listed(r.abbreviable, name) || listed(r.valued, name) {
		return name
	}
	for _, list := range [...]string{r.abbreviable, r.valued} {
		for full := range strings.SplitSeq(list, " ") {
			if strings.HasPrefix(full, name) {
				return full
			}
		}
	}
	return name
}

// appendShort reads the letters of -abc, of which one that takes a value is the last.
func (r *argumentReader) appendShort(options []option, arg value) []option {
	for i := 1; i < len(arg.Text); i++ {
		o := option{name: shortOptions[arg.Text[i]], follows: r.bare}
		rest := arg.Text[i+1:]
		switch {
		case listed(r.valued, o.name) && rest == "":
			o.value = r.next()
		case listed(r.valued, o.name):
			o.value = arg.With(rest)
		case strings.HasPrefix(rest, "="):
			o.off = rest != "=true"
		default:
			options, r.bare = append(options, o), o.name
			continue
		}
		r.bare = ""
		return append(options, o)
	}
	return options
}

// mayBeValue reports whether operand i could instead be the value of the option before it.
func (c *call) mayBeValue(i int) bool {
	_, found := slices.BinarySearch(c.doubtful, i)
	return found
}

// has reports whether any of the listed options is present.
func (c *call) has(names string) bool {
	_, ok := c.option(names)
	return ok
}

// hasAbbreviated reports whether a long option is present, in full or cut short.
func (c *call) hasAbbreviated(name string) bool {
	return slices.ContainsFunc(c.options, func(o option) bool { return len(o.name) > 2 && strings.HasPrefix(name, o.name) })
}

// hasAny reports whether any of choices is present. Each is -name or -name=value, as in a pattern.
func (c *call) hasAny(choices []string) bool {
	return slices.ContainsFunc(c.options, func(o option) bool { return slices.ContainsFunc(choices, o.fits) })
}

// inForce is hasAny for options that excuse a call, which must have the last
// word: neither --dry-run=false nor --dry-run --no-dry-run is a dry run.
func (c *call) inForce(choices []string) bool {
	for _, o := range slices.Backward(c.options) {
		switch {
		case slices.ContainsFunc(choices, o.isNamed):
			return !o.off && !commonlyValued[o.follows] && slices.ContainsFunc(choices, o.fits)
		case slices.ContainsFunc(choices, o.negates):
			return false
		}
	}
	return false
}

func (o option) isNamed(choice string) bool {
	name, _, _ := strings.Cut(choice, "=")
	return matchWildcard(name, o.name)
}

func (o option) fits(choice string) bool {
	_, want, valued := strings.Cut(choice, "=")
	if !o.isNamed(choice) {
		return false
	}
	unglued := strings.TrimPrefix(o.value.Text, "=") // many programs take -o=yaml for -o yaml
	return !valued || matchWord([]string{want}, o.value.Text) || matchWord([]string{want}, unglued)
}

// negates reports whether o is --no-NAME, in full or cut short, for the choice --NAME.
func (o option) negates(choice string) bool {
	name, ok := strings.CutPrefix(o.name, "--no-")
	return ok && name != "" && strings.HasPrefix(strings.TrimPrefix(choice, "--"), name)
}

// option returns the value of the last of the listed options.
func (c *call) option(names string) (value, bool) {
	for _, o := range slices.Backward(c.options) {
		if listed(names, o.name) {
			return o.value, true
		}
	}
	return value{}, false
}

// values returns the value of each of the listed options.
func (c *call) values(names string) (values []value) {
	for _, o := range c.options {
		if listed(names, o.name) {
			values = append(values, o.value)
		}
	}
	return values
}

// operand returns the text of operand i, or "".
func (c *call) operand(i int) string {
	if i < len(c.operands) {
		return c.operands[i].Text
	}
	return ""
}

// after returns the operands that follow the first n.
func (c *call) after(n int) []value { return c.operands[min(n, len(c.operands)):] }
