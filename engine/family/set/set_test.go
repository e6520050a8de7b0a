package set_test

import (
	"testing"

	"github.com/brinkcache/brink/engine/enginetest"
)

func TestCommands(t *testing.T) { enginetest.Suite(t) }
