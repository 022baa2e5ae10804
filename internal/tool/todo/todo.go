// Package todo provides the TodoWrite tool. The list itself lives in the
// session, as the detail of the last result.
package todo

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"

	"hx/internal/tool"
)

//go:embed todo.md
var description string

type args struct {
	Todos []struct {
		Content string          `json:"content"`
		Status  tool.TodoStatus `json:"status" enum:"pending,in_progress,completed"`
	} `json:"todos"`
}

// Tool returns TodoWrite.
func Tool() tool.Tool {
	return tool.Define("TodoWrite", description, func(_ *tool.Env, a args) (*tool.Call, error) {
		todos, done := make([]tool.Todo, len(a.Todos)), 0
		for i, item := range a.Todos {
			if strings.TrimSpace(item.Content) == "" || item.Status == "" {
				return nil, errors.New("every todo needs its content and a status")
			}
			if todos[i] = tool.Todo(item); item.Status == tool.Completed {
				done++
			}
		}
		summary := fmt.Sprintf("%d of %d done", done, len(todos))
		return &tool.Call{Run: func(context.Context) (tool.Result, error) {
			return tool.Result{Text: "Saved: " + summary + ".", Detail: tool.Detail{Summary: summary, Todos: todos}}, nil
		}}, nil
	})
}
