package desk

import "github.com/parkinglot-dev/parkinglot/pkg/lot"

// right is a change to a request that some roles may make, beside the admin.
type right struct {
	what  string
	roles []lot.Role
}

var (
	toEdit    = right{"edit requests", []lot.Role{lot.Business, lot.Operator}}
	toSupply  = right{"supply answers", []lot.Role{lot.Business, lot.Operator}}
	toResend  = right{"resend callbacks", []lot.Role{lot.Client, lot.Operator}}
	toRestart = right{"restart flows", []lot.Role{lot.Operator}}
	toErase   = right{"erase requests", []lot.Role{lot.Client, lot.Operator}}
)

func (r right) check(caller lot.Principal) error { return require(caller, r.what, r.roles...) }

func require(caller lot.Principal, what string, roles ...lot.Role) error {
	if caller.Is(roles...) {
		return nil
	}
	return lot.Errorf(lot.Forbidden, "a key of role %s cannot %s; use one of role %v", caller.Role, what, append(roles, lot.Admin))
}
