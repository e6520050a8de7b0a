//go:build !(linux && amd64)

package host

import "time"

func timeOfDay() time.Time { return time.Now() }
