// Package llamatest runs a real llama.cpp server for a test.
package llamatest

import (
	"bufio"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"hx/internal/base/testenv"
)

// Start serves the toy model in HX_TEST_GGUF until the test ends, and returns
// the base URL. The model calls Bash with "echo real-server" after a user's
// message, and answers "The command ran." after a result.
func Start(t testing.TB, window int) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Program(t, "llama-server"),
		"-m", testenv.Path(t, "HX_TEST_GGUF"), "--alias", "toy", "--jinja",
		"--host", "127.0.0.1", "--port", "0", "-c", fmt.Sprint(window), "-np", "1", "-t", "1")
	cmd.Env = []string{"HOME=" + t.TempDir()}
	log, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	drained := make(chan struct{})
	t.Cleanup(func() {
		<-drained
		_ = cmd.Wait() // it has been killed
	})

	var seen strings.Builder
	address := make(chan string, 1)
	go func() {
		defer close(drained)
		defer close(address)
		listening, found := regexp.MustCompile(`listening on (http://[\d.:]+)`), false
		for lines := bufio.NewScanner(log); lines.Scan(); {
			seen.WriteString(lines.Text() + "\n")
			if m := listening.FindStringSubmatch(lines.Text()); m != nil && !found {
				found = true
				address <- m[1]
			}
		}
	}()
	url, ok := <-address
	if !ok {
		t.Fatalf("llama-server did not start:\n%s", seen.String())
	}
	return url + "/v1"
}
