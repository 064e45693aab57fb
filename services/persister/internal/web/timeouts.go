package web

import "time"

// How long a route may take. The long one is for bulk actions, files and uploads.
const (
	UsualTimeout = 30 * time.Second
	LongTimeout  = 15 * time.Minute
)
