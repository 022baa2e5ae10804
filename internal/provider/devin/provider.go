package devin

import (
	"context"
	"sync"

	"github.com/google/uuid"

	"hx/internal/llm"
	"hx/internal/provider/devin/devinpb"
)

type provider struct {
	client  *Client
	model   Model
	history history
	sent    compressor
}

// Provider returns a provider of model for one conversation.
func (c *Client) Provider(model Model) llm.Provider { return &provider{client: c, model: model} }

func (p *provider) Stream(ctx context.Context, req *llm.Request, emit func(llm.Delta)) (*llm.Reply, error) {
	var reply *llm.Reply
	var broken error
	err := p.client.authorized(ctx, func(a access) (err error) {
		if reply != nil && len(reply.Message.Parts) > 0 { // what has been shown must not come twice
			return broken
		}
		// The usage windows are read meanwhile, and never waited for.
		aside, cancel := context.WithCancel(ctx)
		var reading sync.WaitGroup
		reading.Go(func() { p.client.refreshQuotas(aside, a) })
		defer reading.Wait()
		defer cancel()

		reply, broken = p.chat(ctx, a, req, emit)
		return broken
	})
	if reply != nil {
		reply.Quotas = p.client.lastQuotas()
	}
	return reply, err
}

func (p *provider) chat(ctx context.Context, a access, req *llm.Request, emit func(llm.Delta)) (*llm.Reply, error) {
	cascade := uuid.NewSHA1(uuid.NameSpaceURL, []byte("hx:"+req.Session))
	target := &devinpb.AssignResponse_Assignment{ModelUid: p.model.uid(req.Effort)}
	maker := p.model.ID
	if p.model.Router {
		var err error
		if target, err = p.assign(ctx, a, cascade, req); err != nil {
			return nil, err
		}
		maker = target.ModelUid
	}
	request := chatRequest(req, p.model, target.ModelUid)
	request.Metadata = p.client.metadata(a)
	request.Metadata.UserJwt, request.AssignmentJwt = a.jwt, target.Jwt
	request.CascadeId, request.History = cascade.String(), p.history.encode(cascade, maker, req.Messages)

	data, err := request.MarshalVT()
	if err != nil {
		return nil, err
	}
	stream, err := openStream(ctx, a.server+devinpb.Chat, p.sent.gzip(data))
	if err != nil {
		return nil, err
	}
	reply := assembler{emit: emit, seal: seal{Maker: maker}}
	return reply.finish(receive(stream, reply.add))
}

// assign asks a router which model is to answer.
func (p *provider) assign(ctx context.Context, a access, cascade uuid.UUID, req *llm.Request) (*devinpb.AssignResponse_Assignment, error) {
	router := p.model.uid(req.Effort)
	var response devinpb.AssignResponse
	err := unary(ctx, a.server+devinpb.AssignModel, &devinpb.AssignRequest{
		Metadata: p.client.metadata(a), RouterUid: router, CascadeId: cascade.String(), Prompt: lastPrompt(req.Messages),
	}, &response)
	if err != nil {
		// Some routers are not assigned, but spoken to directly.
		if code, _, _ := verdict(err); code == notFound {
			return &devinpb.AssignResponse_Assignment{ModelUid: router}, nil
		}
		return nil, err
	}
	if assignment := response.Assignment; assignment.GetModelUid() != "" && assignment.GetJwt() != "" {
		return assignment, nil
	}
	return nil, &llm.Error{Message: "Devin's router " + router + " assigned no model: choose another with /model"}
}
