package cli

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"hx"
	"hx/internal/app"
	"hx/internal/base/text"
)

// A page is one topic of the manual.
type page struct{ name, title, text string }

func manual() []page {
	files, _ := fs.Glob(hx.Manual, "docs/*.md") // they are embedded, so reading cannot fail
	pages := make([]page, len(files))
	for i, file := range files {
		content, _ := hx.Manual.ReadFile(file)
		title, _, _ := strings.Cut(string(content), "\n")
		pages[i] = page{strings.TrimSuffix(path.Base(file), ".md"), strings.TrimPrefix(title, "# "), string(content)}
	}
	return pages
}

func pageNames() []string {
	var names []string
	for _, p := range manual() {
		names = append(names, p.name)
	}
	return names
}

func newDocs() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "docs [SECTION]",
		Short: "List the manual's sections, or print one",
		Args:  cobra.MaximumNArgs(1),
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return pageNames(), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(_ *cobra.Command, args []string) error {
			switch {
			case len(args) > 0:
				return printPage(args[0])
			case all:
				for _, p := range manual() {
					fmt.Println(p.text)
				}
				return nil
			}
			w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
			for _, p := range manual() {
				fmt.Fprintf(w, "%s\t%s\n", p.name, p.title)
			}
			fmt.Fprintln(w, "\nhx docs SECTION prints one, and hx docs --all the whole manual.")
			return w.Flush()
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "print every section")
	return cmd
}

func printPage(name string) error {
	name = strings.TrimSuffix(strings.ToLower(name), ".md")
	for _, p := range manual() {
		if strings.HasPrefix(p.name, name) {
			_, err := fmt.Print(p.text)
			return err
		}
	}
	return app.Usage(fmt.Errorf("the manual has no section %q; the nearest is %s, and hx docs lists them all", name, text.Nearest(name, pageNames())))
}

func newChangelog() *cobra.Command {
	return &cobra.Command{
		Use:   "changelog [VERSION]",
		Short: "Print what changed in each version, or in one",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				_, err := fmt.Print(hx.Changelog)
				return err
			}
			var versions []string
			for _, entry := range strings.Split(hx.Changelog, "\n## ")[1:] {
				version := strings.Fields(entry)[0]
				if version == strings.TrimPrefix(args[0], "v") {
					_, err := fmt.Print("## ", entry)
					return err
				}
				versions = append(versions, version)
			}
			return app.Usage(fmt.Errorf("the changelog has no version %s, only %s", args[0], strings.Join(versions, ", ")))
		},
	}
}
