package hx

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// prose returns a page without its code, where brackets and hashes mean nothing.
func prose(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return regexp.MustCompile("(?ms)^```.*?^```").ReplaceAllString(string(data), "")
}

// anchors returns the names that GitHub gives to a page's headings.
func anchors(page string) (names []string) {
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return names
}

func TestEveryLinkLeadsSomewhereAndTheReadmeToEveryPage(t *testing.T) {
	pages, _ := filepath.Glob("docs/*.md")
	for _, page := range append(pages, "README.md", "AGENTS.md", "CHANGELOG.md") {
		if strings.HasPrefix(page, "docs") && !strings.Contains(prose(t, "README.md"), "("+page+")") {
			t.Errorf("README.md does not link to %s", page)
		}
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(prose(t, page), -1) {
			target, anchor := page, link[2]
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !slices.Contains(anchors(prose(t, target)), anchor) {
				t.Errorf("%s: %s has no heading %s", page, target, anchor)
			}
		}
	}
}
