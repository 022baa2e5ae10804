package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"hx/internal/auth"
	"hx/internal/base/text"
	"hx/internal/llm"
	"hx/internal/provider"
)

func newModels(env *environment) *cobra.Command {
	var refresh, asJSON bool
	cmd := &cobra.Command{
		Use:   "models [QUERY]",
		Short: "List the models of the routes that you are signed in to",
		Long: "List the models of the routes that you are signed in to, or those whose id or name\n" +
			"has every word of QUERY. Prices are in US dollars per million tokens.",
		Example:           "  hx models sonnet\n  hx models ollama",
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, err := env.config()
			if err != nil {
				return err
			}
			query := strings.Fields(strings.ToLower(strings.Join(args, " ")))
			if slices.ContainsFunc(query, func(word string) bool { return strings.HasPrefix(word, "ollama") }) {
				cfg.Models.Model = "ollama/" // which is contacted only once the user names it
			}
			router := provider.NewRouter(cfg, auth.Open(cfg.Paths.Home))
			models, failed := router.Models(cmd.Context(), refresh)
			if len(models) == 0 {
				return cmp.Or(failed, errors.New("no route is set up: run `hx auth login`, set an API key, or try `hx models ollama`"))
			}
			if err := printModels(matching(models, query), asJSON); err != nil || refresh {
				return cmp.Or(err, failed)
			}
			if failed != nil {
				fmt.Fprintln(os.Stderr, text.Inert(failed.Error()))
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&refresh, "refresh", false, "fetch the lists again")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func matching(models []llm.Model, words []string) []llm.Model {
	return slices.DeleteFunc(models, func(m llm.Model) bool {
		known := strings.ToLower(m.ID + " " + m.Name)
		return slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(known, word) })
	})
}

func printModels(models []llm.Model, asJSON bool) error {
	if asJSON {
		return json.NewEncoder(os.Stdout).Encode(models)
	}
	if len(models) == 0 {
		fmt.Fprintln(os.Stderr, "No model matches.")
		return nil
	}
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "MODEL\tWINDOW\t$/M IN\tOUT\tCACHE READ\tWRITE\tIMAGES")
	for _, m := range models {
		prices, images := "?\t?\t?\t?", "no"
		if p := m.Price; m.Subscription {
			prices = "plan\tplan\t-\t-"
		} else if p != nil {
			prices = strings.Join([]string{rate(p.Input, "0"), rate(p.Output, "0"), rate(p.CacheRead, "-"), rate(p.CacheWrite, "-")}, "\t")
		}
		if m.Images {
			images = "yes"
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", text.Brief(m.ID, 200), text.Tokens(m.Window), prices, images)
	}
	return w.Flush()
}

func rate(price float64, zero string) string {
	if price == 0 {
		return zero
	}
	return strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(price, 'f', 4, 64), "0"), ".")
}
