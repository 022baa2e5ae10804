package hook

import (
	"encoding/json"
	"testing"
)

func FuzzInterpret(f *testing.F) {
	f.Add(0, `{"decision":"approve","updatedInput":{"a":1}}`)
	f.Add(2, "log\n"+`{"hookSpecificOutput":{"permissionDecision":"allow"},"continue":false}`)
	f.Fuzz(func(t *testing.T, code int, stdout string) {
		o := interpret(PreToolUse, "The hook", code, []byte(stdout), nil)
		if code == 2 && !o.Block || code != 0 && o.Permission == Allow || o.Block && o.Reason == "" {
			t.Errorf("status %d gave %+v", code, o)
		}
		if o.UpdatedInput != nil && !json.Valid(o.UpdatedInput) {
			t.Errorf("the updated input is %s", o.UpdatedInput)
		}
	})
}
