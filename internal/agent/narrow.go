package agent

// A skill or a role narrows the tools here, at the gate, since changing the
// list that the model is offered would void the cache.

func (a *Agent) loadSkill(name string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if s := a.opts.Library.Skill(name); s != nil {
		a.skills = append(a.skills, s)
	}
}

func (a *Agent) dropSkills() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.skills = nil
}

// checkNarrowing refuses a call that a loaded skill or the agent's role leaves
// no room for. A parent's skills bind its subagents too.
func (a *Agent) checkNarrowing(p *pass) error {
	if p.caller != byModel {
		return nil
	}
	if a.role != nil {
		if !a.role.Permits(p.name(), p.call.Effects) {
			return refuse("Refused: the %s agent may not make this call.", a.role.Name)
		}
		if err := a.root.checkNarrowing(p); err != nil {
			return err
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, s := range a.skills {
		if !s.AllowedTools.Permits(p.name(), p.call.Effects) {
			return refuse("Refused: until this turn ends, the skill %s allows only %v.", s.Name, s.AllowedTools)
		}
	}
	return nil
}
