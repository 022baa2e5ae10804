package cli

import (
	"context"

	"github.com/spf13/cobra"

	"hx/internal/auth"
	"hx/internal/base/text"
	"hx/internal/frontend/headless"
	"hx/internal/llm"
	"hx/internal/provider"
	"hx/internal/session"
	"hx/internal/tool"
)

// addCompletions teaches the shell the values of cmd's flags and arguments, and
// those of its subcommands. None of it touches the network.
func (e *environment) addCompletions(cmd *cobra.Command) {
	dirs := cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	for name, complete := range map[string]cobra.CompletionFunc{
		"model": e.completeModels, "resume": e.completeSessions, "cwd": dirs, "add-dir": dirs,
		"mode": oneOf(tool.Modes...), "output-format": oneOf(headless.Formats...),
		"effort": oneOf(llm.Efforts()...),
	} {
		_ = cmd.RegisterFlagCompletionFunc(name, complete) // most commands lack most of these
	}
	for _, sub := range cmd.Commands() {
		if name := sub.Name(); name == "resume" || name == "rewind" || name == "trace" {
			sub.ValidArgsFunction = e.completeSessions
		}
		e.addCompletions(sub)
	}
}

func oneOf[S ~string](values ...S) cobra.CompletionFunc {
	choices := make([]string, len(values))
	for i, v := range values {
		choices[i] = string(v)
	}
	return cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)
}

func (e *environment) completeModels(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	var choices []string
	if cfg, err := e.config(); err == nil {
		ctx, cancel := context.WithCancel(cmd.Context())
		cancel() // so that only what is cached comes back
		models, _ := provider.NewRouter(cfg, auth.Open(cfg.Paths.Home)).Models(ctx, false)
		for _, m := range models {
			choices = append(choices, cobra.CompletionWithDesc(text.Brief(m.ID, 200), text.Brief(m.Name, 60)))
		}
	}
	return choices, cobra.ShellCompDirectiveNoFileComp
}

func (e *environment) completeSessions(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	paths, err := e.paths()
	if err != nil || len(args) > 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	var choices []string
	metas, _ := session.List(paths.Sessions(), paths.Dir) // a shell has nowhere to show an error
	for _, m := range metas {
		choices = append(choices, cobra.CompletionWithDesc(text.Brief(m.ID, 200), text.Brief(m.Title, 60)))
	}
	return choices, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

// addCompletionCommand adds cobra's own. It must be runnable, or an unknown shell
// would get the help, and success.
func addCompletionCommand(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	cmd, _, _ := root.Find([]string{"completion"})
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
}
