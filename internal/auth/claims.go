package auth

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"time"
)

// claims are what a JWT says of itself. They are not verified: the token came
// from its issuer over TLS, and they only label it.
type claims struct {
	Exp    float64 `json:"exp"`
	Email  string  `json:"email"`
	Name   string  `json:"name"`
	OpenAI struct {
		AccountID string `json:"chatgpt_account_id"`
	} `json:"https://api.openai.com/auth"`
}

// readClaims returns zero claims for a token that is not a JWT.
func readClaims(token string) (c claims) {
	if parts := strings.Split(token, "."); len(parts) == 3 {
		payload, _ := base64.RawURLEncoding.DecodeString(strings.TrimRight(parts[1], "="))
		_ = json.Unmarshal(payload, &c)
	}
	return c
}

// Expiry returns when a JWT expires, or the zero time if it does not say.
func Expiry(token string) time.Time { return fromEpoch(readClaims(token).Exp) }
