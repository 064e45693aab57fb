package store

import (
	"slices"

	"github.com/jackc/pgx/v5/pgtype"
)

// presizeBodies makes pgx find room for an array of bodies in one step. Growing its
// buffer body by body leaves four times their size in garbage.
func presizeBodies(types *pgtype.Map) {
	usual, _ := types.TypeForOID(pgtype.ByteaArrayOID)
	types.RegisterType(&pgtype.Type{Name: usual.Name, OID: usual.OID, Codec: presizingCodec{usual.Codec}})
}

type presizingCodec struct{ pgtype.Codec }

func (c presizingCodec) PlanEncode(types *pgtype.Map, oid uint32, format int16, value any) pgtype.EncodePlan {
	plan := c.Codec.PlanEncode(types, oid, format, value)
	if _, ok := value.(pgtype.FlatArray[[]byte]); ok {
		return presizingPlan{plan}
	}
	return plan
}

type presizingPlan struct{ pgtype.EncodePlan }

func (p presizingPlan) Encode(value any, buffer []byte) ([]byte, error) {
	const arrayHeader, lengthPrefix = 20, 4
	size := arrayHeader
	for _, body := range value.(pgtype.FlatArray[[]byte]) {
		size += lengthPrefix + len(body)
	}
	return p.EncodePlan.Encode(value, slices.Grow(buffer, size))
}
