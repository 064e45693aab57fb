package desk

import (
	"context"

	"github.com/parkinglot-dev/parkinglot/pkg/api"
	"github.com/parkinglot-dev/parkinglot/pkg/lifecycle"
	"github.com/parkinglot-dev/parkinglot/pkg/lot"
	"github.com/parkinglot-dev/parkinglot/pkg/store"
)

// Edit replaces the body of a waiting request. With retry it is also retried, in the same commit.
func (d *Desk) Edit(ctx context.Context, caller lot.Principal, target Target, body []byte, retry bool, note string) (api.Request, error) {
	if err := toEdit.check(caller); err != nil {
		return api.Request{}, err
	}
	return d.change(ctx, caller, target, note, func(order lifecycle.Order, request lot.Request, seen store.View) error {
		edit := lifecycle.Edit{Request: request, Body: body, Sealed: d.encrypts(seen)}
		if err := d.checkEdit(ctx, edit, seen.Method); err != nil {
			return err
		}
		if retry {
			order.Action = lot.Retry
		}
		return d.env.Lifecycle.Edit(ctx, order, edit)
	})
}

func (d *Desk) checkEdit(ctx context.Context, edit lifecycle.Edit, method string) error {
	switch request := edit.Request; {
	case !request.Status.Waiting():
		return lot.Errorf(lot.Conflict, "the request is %s; only a NEW, ERROR_RETRY or ERRORED one can be edited", request.Status)
	case !edit.Keep && lot.IsOutlet(request.Destination):
		return lot.Errorf(lot.Conflict, "a callback or an alert says what happened, and cannot be edited")
	case len(edit.Body) > d.env.MaxBodyBytes:
		return lot.Errorf(lot.TooLarge, "the body is larger than the limit of %d bytes", d.env.MaxBodyBytes)
	}
	destination, err := d.env.Catalog.Find(ctx, edit.Request.Destination)
	if err != nil {
		return err
	}
	return destination.CheckBody(method, edit.Body)
}
