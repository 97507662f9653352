package bpf

// withLegacyCalls adds nothing: arm64 has only the *at forms.
func withLegacyCalls(c [512]call) [512]call { return c }
