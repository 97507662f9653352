package prompt

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// WriteJSON writes a line per question. The lines are safe on a terminal too:
// JSON itself lets direction overrides and some control characters through.
func WriteJSON(w io.Writer, questions []Pending) error {
	for _, question := range questions {
		encoded, err := json.Marshal(question)
		if err != nil {
			return err
		}
		var line []byte
		for _, r := range string(encoded) {
			if strconv.IsGraphic(r) {
				line = utf8.AppendRune(line, r)
				continue
			}
			for _, unit := range utf16.AppendRune(nil, r) {
				line = fmt.Appendf(line, `\u%04x`, unit)
			}
		}
		if _, err := w.Write(append(line, '\n')); err != nil {
			return err
		}
	}
	return nil
}
