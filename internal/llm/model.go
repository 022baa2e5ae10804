package llm

// DefaultWindow is assumed for a model that nothing describes.
const DefaultWindow = 200_000

// A Model describes what a model can do and what it costs.
type Model struct {
	// ID is the full id, which also picks the route.
	ID        string `json:"id"`
	Name      string `json:"name,omitempty"`
	Window    int    `json:"window"`
	MaxOutput int    `json:"max_output,omitempty"`
	Images    bool   `json:"images"`
	// Price is nil when unknown.
	Price *Price `json:"price"`
	// Subscription means that a plan pays, so requests cost no money.
	Subscription bool `json:"subscription,omitempty"`
	// Efforts are the reasoning efforts on offer, lowest first.
	Efforts       []string `json:"efforts,omitempty"`
	DefaultEffort string   `json:"default_effort,omitempty"`
}

// A Price is in US dollars per million tokens. A model without a cache has
// zero for both cache prices.
type Price struct {
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	CacheRead  float64 `json:"cache_read,omitempty"`
	CacheWrite float64 `json:"cache_write,omitempty"`
}

// Efforts returns every reasoning effort, lowest first.
func Efforts() []string { return []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"} }
