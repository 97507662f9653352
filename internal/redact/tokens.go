package redact

import "strings"

const (
	// shortestToken is the shortest word that can be a token by itself.
	shortestToken = 16
	// longestLead is how far into a word a token may begin.
	longestLead = 48
)

// A shape is a kind of token that its issuer made recognisable.
type shape struct {
	prefixes []string
	least    int    // characters after the prefix
	also     string // what it may hold besides letters, digits, - and _
	capitals bool
	vague    bool // ordinary names begin this way too
}

var shapes = []shape{
	// GitHub and GitLab
	{prefixes: []string{"ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"}, least: 16},
	{prefixes: []string{"glpat-", "glrt-", "gldt-", "glptt-"}, least: 16, also: "."},
	// Anthropic and OpenAI, and other model hosts
	{prefixes: []string{"sk-ant-", "sk-proj-"}, least: 8},
	{prefixes: []string{"sk-", "xai-", "gsk_", "pplx-", "hf_", "r8_"}, least: 20, vague: true},
	// Stripe and Slack
	{prefixes: []string{"sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_"}, least: 10},
	{prefixes: []string{"xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xoxe-", "xapp-"}, least: 11},
	// AWS, Google, Vault and SendGrid
	{prefixes: []string{"AKIA", "ASIA"}, least: 16, capitals: true},
	{prefixes: []string{"AIza", "GOCSPX-"}, least: 20},
	{prefixes: []string{"ya29.", "hvs.", "SG."}, least: 24, vague: true, also: "."},
	// Package registries and other services
	{prefixes: []string{"npm_", "pypi-", "rubygems_", "dckr_pat_"}, least: 26, vague: true},
	{prefixes: []string{"dop_v1_", "shpat_", "lin_api_", "sbp_", "tskey-", "dapi"}, least: 24, vague: true},
	// Keys of age, and JSON Web Tokens
	{prefixes: []string{"AGE-SECRET-KEY-", "AGE-PLUGIN-"}, least: 24},
	{prefixes: []string{"eyJ"}, least: 24, also: "."},
	// URLs that are their own password
	{
		prefixes: []string{"hooks.slack.com/services/", "discord.com/api/webhooks/", "api.telegram.org/bot"},
		least:    16,
		also:     "/:",
	},
}

// prefixesByStart indexes shapes by the first byte of their prefixes.
var prefixesByStart = func() (index [256][]shape) {
	for _, kind := range shapes {
		for _, prefix := range kind.prefixes {
			one := kind
			one.prefixes = []string{prefix}
			index[prefix[0]] = append(index[prefix[0]], one)
		}
	}
	return index
}()

// token hides a token that begins in the word text[start:end], leaving its prefix.
func (s *scanner) token(start, end int) {
	for at := start; at < min(end, start+longestLead) && at >= s.hidden; at++ {
		// It may follow an underscore, a dash, or a flag or escape such as -t, `n or %20.
		if at > start && s.text[at-1] != '_' && s.text[at-1] != '-' && !afterLetterCode(s.text[:at]) {
			continue
		}
		for i := range prefixesByStart[s.text[at]] {
			if kind := &prefixesByStart[s.text[at]][i]; strings.HasPrefix(s.text[at:], kind.prefixes[0]) {
				from := at + len(kind.prefixes[0])
				s.hide(from, from+kind.length(s.window(from)))
			}
		}
	}
}

func afterLetterCode(before string) bool {
	n := len(before)
	afterFlag := n >= 2 && (before[n-2] == '-' || before[n-2] == '`')
	return afterFlag || (n >= 3 && before[n-3] == '%')
}

// length returns how much of s is the body of such a token, or 0.
func (k *shape) length(s string) int {
	n := wordLength(s)
	for n+1 < len(s) && strings.IndexByte(k.also, s[n]) >= 0 && inWord[s[n+1]] {
		n += 1 + wordLength(s[n+1:])
	}
	switch body := s[:n]; {
	case n < k.least,
		k.capitals && body[:k.least] != strings.ToUpper(body[:k.least]),
		k.vague && isPhrase(body):
		return 0
	}
	return n
}

// isPhrase reports whether s is short words in lower case, as in
// npm_config_update_notifier, and so a name rather than a token.
func isPhrase(s string) bool {
	if s != strings.ToLower(s) {
		return false
	}
	for word := range strings.FieldsFuncSeq(s, func(r rune) bool { return r == '_' || r == '-' || r == '.' }) {
		numbered := len(word) >= 8 && strings.ContainsAny(word, digits)
		if len(word) >= shortestToken || numbered {
			return false
		}
	}
	return true
}

// looksIssued is looksRandom for a place where a commit or a UUID is as likely as a token.
func looksIssued(s string) bool {
	return looksRandom(s) && inUpper.count(s) > 0 && !isName(s)
}

// looksRandom reports whether s could be a token, and is no name or path.
func looksRandom(s string) bool {
	return len(s) >= shortestToken && wordLength(s) == len(s) && strings.ContainsAny(s, "0123456789") && !isPhrase(s)
}
