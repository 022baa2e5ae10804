package agent

import (
	"context"
	"slices"

	"hx/internal/event"
	"hx/internal/llm"
	"hx/internal/session"
	"hx/internal/tool"
)

// connect opens the model that the status names, unless it is open already.
// What is known of a model improves once the catalogue or its server has
// answered, so that is looked up every time.
func (a *Agent) connect(ctx context.Context) error {
	id := a.Status().Model.ID
	if a.reconnect.Swap(false) || a.streamID != id {
		a.streamID = ""
		stream, err := a.opts.Models.Open(ctx, id)
		if err != nil {
			return err
		}
		a.stream, a.streamID, a.overflow = stream, id, 0
	}
	a.learn(ctx, id)
	return a.remember()
}

// DescribeModel brings what the status says about the model up to date.
func (a *Agent) DescribeModel(ctx context.Context) {
	a.learn(ctx, a.Status().Model.ID)
	a.announce()
}

func (a *Agent) learn(ctx context.Context, id string) {
	model := a.describe(ctx, id)
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.status.Model.ID == id { // unless the user has just picked another
		a.status.Model = model
	}
}

// describe looks a model up, and passes on any warning about it, once.
func (a *Agent) describe(ctx context.Context, id string) llm.Model {
	model, warning := a.opts.Models.Model(ctx, id)
	if warning != nil && ctx.Err() == nil {
		a.notifyOnce(event.Warning, warning.Error())
	}
	return model
}

// Reconnect makes the next request open its model afresh, as after a sign-in.
func (a *Agent) Reconnect() { a.reconnect.Store(true) }

// freeze fixes the system prompt and the tool list, which every request starts
// with. Changing either voids the provider's cache, so the stored ones stay,
// after a resume too, unless the model would miss a tool.
func (a *Agent) freeze(ctx context.Context) error {
	remote := a.kit.Remote(ctx)
	a.mu.Lock()
	a.remote = remote
	a.mu.Unlock()

	old, next := a.session.Environment(), a.environment()
	missing := func(t llm.ToolSpec) bool { return !old.Offers(t.Name) }
	replaced := a.opts.NewPrompt && old != nil && old.System != next.System
	if old == nil || old.Foreign || replaced || slices.ContainsFunc(next.Tools, missing) {
		return a.session.Freeze(next)
	}
	return nil
}

// leavePlanning offers the tools that make changes as soon as the mode allows
// them. Signed reasoning in this turn would be void, so then they wait.
func (a *Agent) leavePlanning(ctx context.Context) error {
	if !a.session.Environment().Planning || a.mode() == tool.ModePlan {
		return nil
	}
	for _, e := range slices.Backward(a.session.Live()) {
		if signed(e) {
			return nil
		} else if e.StartsTurn() {
			break
		}
	}
	return a.freeze(ctx)
}

// environment returns the prefix that a new session would get.
func (a *Agent) environment() session.Environment {
	old := a.session.Environment()
	env := session.Environment{
		System:   a.opts.Prompt.String(),
		Planning: a.mode() == tool.ModePlan && (old == nil || old.Planning),
	}
	if a.role != nil {
		env.System = a.opts.Prompt.As(a.role.Prompt)
	}
	for _, t := range a.available() {
		if !env.Planning || !t.Mutates {
			env.Tools = append(env.Tools, t.ToolSpec)
		}
	}
	return env
}

// available returns the tools that this agent's role and the rules leave it.
func (a *Agent) available() []tool.Tool {
	tools := slices.Clone(a.kit.Tools)
	if a.role == nil {
		tools = append(tools, a.task)
	}
	a.mu.Lock()
	tools = append(tools, a.remote...)
	a.mu.Unlock()
	return slices.DeleteFunc(tools, func(t tool.Tool) bool {
		return !a.opts.Policy.Offers(t.Name) || (a.role != nil && !a.role.Offers(t.Name))
	})
}

func (a *Agent) request(messages []*llm.Message) *llm.Request {
	env, models := a.session.Environment(), a.opts.Config.Models
	return &llm.Request{
		Session: a.session.ID(), System: env.System, Tools: env.Tools, Messages: messages,
		MaxTokens: models.MaxTokens, Temperature: models.Temperature, Effort: a.Status().Effort,
	}
}

// window returns how many tokens the model takes, as far as hx has learned.
func (a *Agent) window(s event.Status) int {
	if a.overflow > 0 {
		return min(s.Model.Window, a.overflow)
	}
	return s.Model.Window
}
