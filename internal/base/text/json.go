package text

import (
	"bytes"
	"encoding/json"
)

// JSON encodes v in the fewest bytes, leaving <, > and & as they are. It panics
// if v holds something that has no such form.
func JSON(v any) []byte {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		panic(err)
	}
	return buf.Bytes()[:buf.Len()-1]
}
