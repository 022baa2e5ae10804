// Package version says which hx this is.
package version

// Number is the version of this source tree.
const Number = "0.3.0"

// UserAgent is how hx names itself to every service.
const UserAgent = "hx/" + Number
