//go:build linux

package main

import (
	"crypto/sha256"
	"encoding/json"
	"math"
	"testing"
)

func TestPriceFollowsTheMarkers(t *testing.T) {
	const (
		marked = `{"content":[{"type":"text","text":"ab","cache_control":{}}]}`
		plain  = `{"content":"ab"}` // the same four tokens
		other  = `{"content":"cd"}`
	)
	cached := map[[sha256.Size]byte]bool{}
	for _, c := range []struct {
		messages string
		want     float64
	}{
		{marked + "," + plain, writePrice + inputPrice},
		{plain + "," + plain + "," + marked, readPrice + 2*writePrice},
		{plain + "," + other + "," + marked, readPrice + 2*writePrice},
		{other + "," + marked, 2 * writePrice},
		{plain, inputPrice},
	} {
		var r request
		if err := json.Unmarshal([]byte(`{"messages":[`+c.messages+`]}`), &r); err != nil {
			t.Fatal(err)
		}
		if got := price(r.blocks(), cached); math.Abs(got-4*c.want) > 1e-12 {
			t.Errorf("%s costs %g, want %g", c.messages, got, 4*c.want)
		}
	}
}
