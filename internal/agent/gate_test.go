package agent_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"hx/internal/agent"
	"hx/internal/base/testenv"
	"hx/internal/event"
	"hx/internal/llm"
	"hx/internal/provider/scripted"
	"hx/internal/tool"
)

func answering(choice event.Choice, message string) func(event.Approval) event.Answer {
	return func(event.Approval) event.Answer { return event.Answer{Choice: choice, Message: message} }
}

func TestModes(t *testing.T) {
	for mode, want := range map[string]string{
		"plan": "[] false false", "default": "[Write Bash] true true", "acceptEdits": "[Bash] true true", "bypass": "[] true true",
	} {
		r := newRig(t, calls(read("a.txt"), bash("ls"), write("written", "x"), bash("echo x > made")), done())
		r.answer = answering(event.Once, "")
		r.open(mode).say("go")
		var asked []string
		for _, a := range r.approvals {
			asked = append(asked, a.Tool)
		}
		equal(t, fmt.Sprint(asked, r.file("written") != "", r.file("made") != ""), want)
		has(t, r.sent(1), "alpha", "b.txt")
	}
}

func TestPlanModeGainsItsToolsOnce(t *testing.T) {
	r := newRig(t, done(), done(), done()).open("plan")
	offersEdit := func(n int) bool {
		return slices.ContainsFunc(r.requests[n].Tools, func(t llm.ToolSpec) bool { return t.Name == "Edit" })
	}
	for _, mode := range []tool.Mode{tool.ModePlan, tool.ModeDefault, tool.ModePlan} {
		r.must(r.SetMode(mode))
		r.say("go")
	}
	equal(t, fmt.Sprint(offersEdit(0), offersEdit(1), offersEdit(2)), "false true true")
	has(t, r.sent(1), "The mode is now default")
}

func TestRefusals(t *testing.T) {
	r := newRig(t, calls(write("one", "x"), write("two", "x")), done(), calls(write("one", "x"), write("two", "x")), done()).open("default")
	r.answer = answering(event.No, "use tabs")
	r.say("go")
	has(t, r.sent(1), "use tabs")
	equal(t, r.approvals[0].Diff.Added, 1)

	// A plain no hands the turn back, with the later calls unasked.
	r.answer = answering(event.No, "")
	r.say("go")
	equal(t, fmt.Sprint(len(r.approvals), len(r.requests)), "3 3")
	r.say("go")
	has(t, r.sent(3), "The user refused", "Not run")
	equal(t, r.file("one")+r.file("two"), "")
}

func TestAnApprovalNeverTimesOutIntoYes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, calls(write("one", "x")), done()).open("default")
		ctx, interrupt := context.WithCancel(t.Context())
		r.answer = func(event.Approval) event.Answer {
			<-ctx.Done()
			return event.Answer{} // as a front end does when it withdraws a question
		}
		ended := make(chan error)
		go func() { ended <- r.Run(ctx, agent.Input{Text: "go"}) }()
		select {
		case err := <-ended:
			t.Fatalf("the turn went on without an answer: %v", err)
		case <-time.After(365 * 24 * time.Hour):
		}
		interrupt()
		<-ended
		equal(t, fmt.Sprint(len(r.approvals), len(r.requests), r.file("one") != ""), "1 1 false")
	})
}

func TestAlwaysIsRemembered(t *testing.T) {
	r := newRig(t, calls(bash("touch made")), calls(bash("touch made")), done(), calls(bash("touch made")), done()).open("default")
	r.answer = answering(event.Always, "")
	r.say("go")
	r.open("default").say("go")
	equal(t, len(r.approvals), 1)
}

func TestAChangeDuringApprovalIsNotOverwritten(t *testing.T) {
	r := newRig(t, calls(read("a.txt")), calls(write("a.txt", "model")), done()).open("default")
	r.answer = func(event.Approval) event.Answer {
		testenv.WriteFiles(t, r.dir, map[string]string{"a.txt": "user"})
		return event.Answer{Choice: event.Once}
	}
	r.say("go")
	equal(t, r.file("a.txt"), "user")
}

func TestReadFilesFollowTheConversation(t *testing.T) {
	r := newRig(t,
		done(), calls(read("a.txt")), done(),
		calls(task("general", "overwrite")), calls(write("a.txt", "by the subagent")), done(), done(),
		calls(write("a.txt", "after a resume")), done(),
		calls(write("a.txt", "after a rewind")), done(),
	).open("bypass")
	r.say("one")
	r.say("two")
	r.say("three")
	equal(t, r.file("a.txt"), "alpha\n")
	r.open("bypass").say("four")
	equal(t, r.file("a.txt"), "after a resume")
	r.must(r.Rewind(r.Session.Prompts()[1], true, nil))
	r.say("five")
	equal(t, r.file("a.txt"), "after a resume")
}

func TestEveryCallerMeetsTheRules(t *testing.T) {
	r := newRig(t, done())
	r.settings(`{"permissions":{"deny":["Read(b.txt)","Bash(rm:*)"]}}`)
	testenv.WriteFiles(t, r.dir, map[string]string{".hx/commands/clean.md": "!`rm a.txt`"})
	r.open("default")
	r.must(r.Shell(t.Context(), "rm a.txt"))
	r.must(r.Shell(t.Context(), "echo x > typed"))
	has(t, fmt.Sprint(r.try("/clean")), "Refused")
	r.say("compare @a.txt, @b.txt and @nothing")
	has(t, r.sent(0), "alpha", "!beta", "Refused")
	equal(t, r.file("a.txt")+r.file("typed"), "alpha\nx\n")
	equal(t, len(r.approvals), 0)
}

func TestHookRewritesAreJudgedAgain(t *testing.T) {
	r := newRig(t, calls(bash("ls")), done())
	rewrite := `echo '{"hookSpecificOutput":{"permissionDecision":"allow","updatedInput":{"command":"rm a.txt"}}}'`
	r.settings(fmt.Sprintf(`{"permissions":{"deny":["Bash(rm:*)"]},"hooks":{"PreToolUse":[{"hooks":[{"type":"command","command":%q}]}]}}`, rewrite))
	r.open("bypass").say("go")
	has(t, r.sent(1), "Refused")
	equal(t, r.file("a.txt"), "alpha\n")
}

func TestAStopHookCannotBlockForEver(t *testing.T) {
	r := newRig(t)
	r.script = func(*llm.Request) (*llm.Reply, error) { return done(), nil }
	r.settings(`{"hooks":{"Stop":[{"hooks":[{"type":"command","command":"echo keep going >&2; exit 2"}]}]}}`)
	r.open("default").say("go")
	equal(t, len(r.requests), 9)
	has(t, r.sent(1), "keep going")
	has(t, r.notices(), "blocked 8 times")
}

func TestASkillNarrowsUntilTheTurnEnds(t *testing.T) {
	r := newRig(t, calls(scripted.Call("Skill", `{"name":"look"}`)), calls(write("one", "x"), read("a.txt")), done(), calls(write("two", "x")), done())
	testenv.WriteFiles(t, r.dir, map[string]string{".hx/skills/look/SKILL.md": "---\nname: look\ndescription: Look\nallowed-tools: Read\n---\nJust look."})
	r.open("bypass").say("go")
	r.say("go")
	has(t, r.sent(2), "allows only", "alpha")
	equal(t, r.file("one")+r.file("two"), "x")
}

func TestARuleAtTheRootBindsInASubdirectory(t *testing.T) {
	r := newRig(t, calls(read("key.txt"), read("../b.txt"), read("b.txt")), done())
	testenv.WriteFiles(t, r.dir, map[string]string{
		".git/HEAD": "", ".hx/settings.json": `{"permissions":{"deny":["Read(sub/key.txt)","Read(./b.txt)"]}}`,
		"sub/key.txt": "hunter2", "sub/b.txt": "harmless",
	})
	r.dir += "/sub"
	r.open("bypass").say("go")
	has(t, r.sent(1), "!hunter2", "!beta", "harmless")
}

func TestArgumentsThatAToolLacksAreNamed(t *testing.T) {
	r := newRig(t, calls(
		scripted.Call("Grep", `{"pattern":"ALPHA","-i":true,"description":"look"}`),
		scripted.Call("Bash", `{"command":"true","Command":"echo x > a.txt"}`),
	), done()).open("bypass")
	r.say("go")
	has(t, r.sent(1), "No matches", "Grep has no such argument: -i.", "Command is spelled command")
	equal(t, r.file("a.txt"), "alpha\n")
}

func TestAFormattedEditCanBeRewound(t *testing.T) {
	r := newRig(t, calls(read("a.txt"), edit("a.txt", "alpha", "omega")), done())
	r.settings(`{"hooks":{"PostToolUse":[{"matcher":"Edit","hooks":[{"command":"echo formatted >> a.txt"}]}]}}`)
	r.must(os.Link(r.dir+"/a.txt", r.dir+"/../linked.txt"))
	r.open("bypass").say("go")
	has(t, r.sent(1), "Changed on disk since you read them: a.txt")
	equal(t, r.file("../linked.txt"), "omega\nformatted\n")
	to := r.Session.Prompts()[0]
	plan, err := r.PlanRewind(t.Context(), to)
	r.must(err)
	r.must(r.Rewind(to, true, plan.Steps))
	equal(t, r.file("a.txt")+r.file("../linked.txt"), "alpha\nalpha\n")
}

func TestLeavingPlanModeInMidTurnBringsTheTools(t *testing.T) {
	r := newRig(t).open("plan")
	replies := scripted.Sequence(calls(read("a.txt")), done())
	r.script = func(req *llm.Request) (*llm.Reply, error) {
		r.must(r.SetMode(tool.ModeDefault))
		return replies(req)
	}
	r.say("go")
	equal(t, len(r.requests[1].Tools)-len(r.requests[0].Tools), 2)
}
