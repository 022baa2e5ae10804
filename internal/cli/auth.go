package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"hx/internal/app"
	"hx/internal/auth"
	"hx/internal/base/text"
)

func newAuth(env *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "auth",
		Short: "Show, save and remove credentials",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return listCredentials(env) },
	}
	takesKey := func(s auth.Service) bool { return s.TakesKey }
	signsIn := func(s auth.Service) bool { return s.SignsIn }
	cmd.AddCommand(
		authCommand(env, "set [NAME]", "Save an API key, typed unseen or read from stdin", takesKey, setKey),
		authCommand(env, "clear [NAME]", "Remove a saved API key", takesKey, clearCredential),
		authCommand(env, "login [ROUTE]", "Sign in through the browser", signsIn, login),
		authCommand(env, "logout ROUTE", "Remove a saved sign-in", signsIn, clearCredential),
	)
	return cmd
}

type authAction func(context.Context, *auth.Store, auth.Service) error

// authCommand returns a command that acts on one service, by default OpenRouter.
func authCommand(env *environment, use, short string, suits func(auth.Service) bool, act authAction) *cobra.Command {
	var names []string
	for _, service := range auth.Services() {
		if suits(service) {
			names = append(names, service.Name)
		}
	}
	optional := strings.HasSuffix(use, "]")
	choices := strings.Join(names, ", ")
	if optional {
		choices = strings.Replace(choices, auth.OpenRouter, auth.OpenRouter+" (the default)", 1)
	}
	return &cobra.Command{
		Use:       use,
		Short:     short,
		Long:      short + ".\n\nFor one of: " + choices + ".",
		ValidArgs: names,
		RunE: func(cmd *cobra.Command, args []string) error {
			// No message repeats an argument, which may be a misplaced key.
			service, err := auth.Lookup(append(args, auth.OpenRouter)[0])
			if err != nil || len(args) > 1 || len(args) == 0 && !optional {
				return app.Usage(fmt.Errorf("hx auth %s takes one name, and never a key: %s", cmd.Name(), choices))
			}
			if !suits(service) {
				return app.Usage(fmt.Errorf("hx auth %s is only for %s; to add %s, %s", cmd.Name(), strings.Join(names, ", "), service.Name, service.Fix()))
			}
			paths, err := env.paths()
			if err != nil {
				return err
			}
			return act(cmd.Context(), auth.Open(paths.Home), service)
		},
	}
}

func listCredentials(env *environment) error {
	paths, err := env.paths()
	if err != nil {
		return err
	}
	credentials, storeErr := auth.Open(paths.Home).Status()
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	row := func(name, key, source, state string) {
		fmt.Fprintln(w, text.Inert(strings.Join([]string{name, key, source, state}, "\t")))
	}
	row("NAME", "KEY", "SOURCE", "STATE")
	for _, c := range credentials {
		if c.Keys == nil {
			row(c.Name, "-", "-", "none")
		}
		winner := ""
		for _, key := range c.Keys {
			row(c.Name, key.Masked(), key.Source, keyState(key, winner))
			if winner == "" && !key.Expired() {
				winner = key.Source
			}
		}
	}
	cfg, configErr := env.config()
	if configErr == nil {
		for _, name := range slices.Sorted(maps.Keys(cfg.Providers)) {
			variable := cfg.Providers[name].APIKeyEnv
			if key := (auth.Key{Value: os.Getenv(variable)}); key.Value != "" {
				row(name, key.Masked(), variable, keyState(key, ""))
			} else if variable != "" {
				row(name, "-", variable, "not set")
			}
		}
	}
	fmt.Fprintln(w, "\nAdd one with `hx auth set NAME` or `hx auth login ROUTE`.")
	return cmp.Or(w.Flush(), storeErr, configErr)
}

func keyState(key auth.Key, winner string) string {
	state := "in use"
	switch {
	case key.Expired():
		state = "expired on " + key.Expires.Format(time.DateOnly)
	case winner != "":
		state = "overridden by " + winner
	case !key.Expires.IsZero():
		state += " until " + key.Expires.Format(time.DateOnly)
	}
	if key.Account != "" {
		state += " (" + key.Account + ")"
	}
	return state
}

func setKey(ctx context.Context, keys *auth.Store, service auth.Service) error {
	key, err := readKey(ctx, service.Title+" API key (hidden): ")
	if err == nil {
		err = keys.SetKey(service.Name, key)
	}
	if err != nil {
		return fmt.Errorf("nothing was saved: %w", err)
	}
	return reportChange(keys, service, "Saved the "+service.Title+" key.")
}

func readKey(ctx context.Context, prompt string) (string, error) {
	read := func() (string, error) { return text.Read(os.Stdin, text.MaxFile) }
	if isTerminal(os.Stdin) {
		// Raw mode, since macOS cuts a cooked line at 1024 bytes and a token may be longer.
		state, err := term.MakeRaw(int(os.Stdin.Fd()))
		if err != nil {
			return "", err
		}
		defer func() { _ = term.Restore(int(os.Stdin.Fd()), state) }()
		terminal := term.NewTerminal(struct {
			io.Reader
			io.Writer
		}{os.Stdin, os.Stderr}, "")
		read = func() (string, error) { return terminal.ReadPassword(prompt) }
	}
	key, err := await(ctx, read)
	if errors.Is(err, io.EOF) { // ctrl+c or ctrl+d
		fmt.Fprint(os.Stderr, "\r\n")
		return "", errors.New("no key was entered")
	}
	return key, err
}

func clearCredential(_ context.Context, keys *auth.Store, service auth.Service) error {
	switch removed, err := keys.Clear(service.Name); {
	case err != nil:
		return err
	case removed:
		return reportChange(keys, service, "Removed the saved "+service.Title+" credential.")
	}
	return reportChange(keys, service, "No "+service.Title+" credential was saved.")
}

func login(ctx context.Context, keys *auth.Store, service auth.Service) error {
	fmt.Fprintf(os.Stderr, "Signing in to %s.\n", service.Title)
	if err := keys.Login(ctx, service.Name, terminalLogin()); err != nil {
		return err
	}
	done := "Signed in to " + service.Title + "."
	if service.Name != auth.OpenRouter {
		done += " `hx models " + service.Name + "` lists its models; choose one with --model or /model."
	}
	return reportChange(keys, service, done)
}

// reportChange says what was done, and warns when a variable makes it moot.
func reportChange(keys *auth.Store, service auth.Service, done string) error {
	if key, err := keys.Key(service.Name); err == nil && key.Value != "" && !key.Saved() {
		done += " hx will use " + key.Source + " for as long as that is set."
	}
	_, err := fmt.Println(done)
	return err
}

// terminalLogin prints a sign-in's instructions, and takes pastes from stdin.
func terminalLogin() auth.LoginUI {
	pasted := make(chan string)
	shown := false
	return auth.LoginUI{Pasted: pasted, Show: func(i auth.Instructions) {
		fmt.Fprintln(os.Stderr, i.Text)
		if shown {
			return
		}
		shown = true
		if i.Code != "" {
			fmt.Fprintf(os.Stderr, "\n%s\n\nCode: %s\n\n", i.URL, i.Code)
			return
		}
		fmt.Fprintf(os.Stderr, "\n%s\n\n", i.URL)
		go func() { // a read cannot be cancelled, but hx exits once the sign-in ends
			defer close(pasted)
			for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
				pasted <- lines.Text()
			}
		}()
	}}
}
