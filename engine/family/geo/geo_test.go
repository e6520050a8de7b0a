package geo_test

import (
	"testing"

	"github.com/brinkcache/brink/engine/enginetest"
)

func TestSuite(t *testing.T) { enginetest.Suite(t) }
