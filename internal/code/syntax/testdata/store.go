// Package store calls fetch.
package store

const (
	Low, High = 1, 2
)

var limit = Low

type Source[K comparable] interface {
	fetch(key K) string
}

type Store[K comparable, V any] struct {
	name, title string `json:"fetch"`
}

type Alias = Store[int, int]

func (s *Store[K, V]) fetch(
	key K,
) string {
	var local = "fetch"
	return local
}

func New() func(int) string { return new(Alias).fetch }
