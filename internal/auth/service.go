package auth

import (
	"cmp"
	"fmt"
	"os"
	"strings"
)

// The names of the credentials. But for Tavily, each is also a route.
const (
	OpenRouter = "openrouter"
	Codex      = "openai-codex"
	Devin      = "devin"
	Anthropic  = "anthropic-api"
	OpenAI     = "openai-api"
	Tavily     = "tavily"
)

// saved stands for the file in a list of sources.
const saved = "auth.json"

// A Service is something that hx holds a credential for.
type Service struct {
	Name, Title string
	// TakesKey and SignsIn say whether [Store.SetKey] and [Store.Login] apply.
	TakesKey, SignsIn bool

	sources []string // variables and the file; the first that is set wins
}

// Services lists the services in the order in which they are offered.
func Services() []Service {
	return []Service{
		{OpenRouter, "OpenRouter", true, true, []string{"HX_OPENROUTER_API_KEY", "OPENROUTER_API_KEY", saved}},
		{Codex, "ChatGPT", false, true, []string{saved}},
		{Devin, "Devin", true, true, []string{saved, "HX_DEVIN_API_KEY", "DEVIN_API_KEY"}},
		{Anthropic, "Anthropic", true, false, []string{"ANTHROPIC_API_KEY", saved}},
		{OpenAI, "OpenAI", true, false, []string{"OPENAI_API_KEY", saved}},
		{Tavily, "Tavily", true, false, []string{saved, "HX_TAVILY_API_KEY", "TAVILY_API_KEY"}},
	}
}

// Variables returns the environment variables from which hx takes a credential.
func Variables() []string {
	var names []string
	for _, service := range Services() {
		for _, source := range service.sources {
			if source != saved {
				names = append(names, source)
			}
		}
	}
	return names
}

// Lookup finds a service by its name or title, in any letter case.
func Lookup(name string) (Service, error) {
	var names []string
	for _, service := range Services() {
		if strings.EqualFold(name, service.Name) || strings.EqualFold(name, service.Title) {
			return service, nil
		}
		names = append(names, service.Name)
	}
	// The name is not repeated: it is often a key, typed in the wrong place.
	return Service{}, fmt.Errorf("no credential has that name: use one of %s", strings.Join(names, ", "))
}

// Fix says how to supply the credential.
func (s Service) Fix() string {
	var ways []string
	if s.SignsIn {
		ways = append(ways, "run `hx auth login "+s.Name+"`")
	}
	if s.TakesKey {
		ways = append(ways, "run `hx auth set "+s.Name+"`")
	}
	for _, source := range s.sources {
		if source != saved && !strings.HasPrefix(source, "HX_") {
			ways = append(ways, "set "+source)
		}
	}
	return strings.Join(ways, ", or ")
}

// endpoint returns a service's address, unless variable overrides it.
func endpoint(variable, standard string) string {
	return strings.TrimRight(cmp.Or(os.Getenv(variable), standard), "/")
}
