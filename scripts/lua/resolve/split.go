package resolve

import "github.com/brinkcache/brink/scripts/lua/syntax"

// The cost of compiling a WebAssembly function to machine code grows faster than its size, so a
// large Lua function is cut into parts. Sizes are counted in tree nodes.
const (
	// maxPart is the size past which a node's children are cut off.
	maxPart = 500
	// partCall is the size of the call that stands in for a part.
	partCall = 8
	// loopSize is the size of a loop's own control flow.
	loopSize = 10
)

// splitBlock cuts a list of statements into parts if it is too large, and returns the size left.
// The other split functions do the same for their nodes.
func splitBlock(body *[]syntax.Stmt) int {
	sizes := make([]int, len(*body))
	for i, s := range *body {
		sizes[i] = splitStmt(s)
	}
	return group(body, sizes, func(run []syntax.Stmt) syntax.Stmt { return &syntax.StmtPart{Body: run} })
}

// group wraps runs of items, and then runs of those, until the list is small enough.
func group[T any](items *[]T, sizes []int, wrap func([]T) T) int {
	for {
		total := 0
		for _, size := range sizes {
			total += size
		}
		if total <= maxPart {
			return total
		}
		var parts []T
		var partSizes []int
		for start, end := 0, 0; start < len(sizes); start = end {
			for size := 0; end < len(sizes) && (end == start || size+sizes[end] <= maxPart); end++ {
				size += sizes[end]
			}
			parts, partSizes = append(parts, wrap((*items)[start:end])), append(partSizes, partCall)
		}
		*items, sizes = parts, partSizes
	}
}

func splitStmt(s syntax.Stmt) int {
	switch s := s.(type) {
	case *syntax.Local:
		return len(s.Names) + splitList(s.Values)
	case *syntax.LocalFunction:
		return splitExpr(s.Function)
	case *syntax.Assign:
		var places []*syntax.Expr
		for _, target := range s.Targets {
			if index, ok := target.(*syntax.Index); ok {
				places = append(places, &index.X, &index.Key)
			}
		}
		return splitBeside(len(s.Targets)+splitList(s.Values), places)
	case *syntax.CallStmt:
		return splitExpr(s.Call)
	case *syntax.Do:
		return 1 + splitBlock(&s.Body)
	case *syntax.While:
		return loopSize + splitOperands(&s.Cond) + splitBlock(&s.Body)
	case *syntax.Repeat:
		return loopSize + splitOperands(&s.Cond) + splitBlock(&s.Body)
	case *syntax.If:
		return 2 + splitOperands(&s.Cond) + splitBlock(&s.Then) + splitBlock(&s.Else)
	case *syntax.NumericFor:
		return loopSize + splitOperands(&s.Start, &s.Limit, &s.Step) + splitBlock(&s.Body)
	case *syntax.GenericFor:
		return loopSize + len(s.Names) + splitList(s.Values) + splitBlock(&s.Body)
	case *syntax.Return:
		return 1 + splitList(s.Values)
	}
	return 1
}

func splitExpr(e syntax.Expr) int {
	switch e := e.(type) {
	case *syntax.Index:
		return 1 + splitOperands(&e.X, &e.Key)
	case *syntax.Call:
		return splitBeside(2+splitList(e.Args), []*syntax.Expr{&e.Fn})
	case *syntax.Function:
		splitBlock(&e.Body)
		return partCall
	case *syntax.Unary:
		return 1 + splitOperands(&e.X)
	case *syntax.Binary:
		return 1 + splitOperands(&e.X, &e.Y)
	case *syntax.Concat:
		return 1 + splitOperands(pointers(e.Operands)...)
	case *syntax.Paren:
		return splitOperands(&e.X)
	case *syntax.Table:
		return 2 + splitFields(&e.Fields)
	}
	return 1
}

func splitFields(fields *[]syntax.Field) int {
	sizes := make([]int, len(*fields))
	for i := range *fields {
		if f := &(*fields)[i]; f.Key != nil {
			sizes[i] = 1 + splitOperands(&f.Key, &f.Value)
		} else {
			sizes[i] = splitExpr(f.Value)
		}
	}
	return group(fields, sizes, func(run []syntax.Field) syntax.Field { return syntax.Field{Part: run} })
}

// splitList leaves in place a last expression that may have several values.
func splitList(list []syntax.Expr) int {
	if last := len(list) - 1; last >= 0 && syntax.IsMulti(list[last]) {
		return splitBeside(splitExpr(list[last]), pointers(list[:last]))
	}
	return splitOperands(pointers(list)...)
}

func splitOperands(operands ...*syntax.Expr) int { return splitBeside(0, operands) }

// splitBeside cuts off the operands that do not fit beside code of the size total.
func splitBeside(total int, operands []*syntax.Expr) int {
	for _, operand := range operands {
		size := splitExpr(*operand)
		if total+size > maxPart && size > partCall {
			*operand, size = &syntax.ExprPart{X: *operand}, partCall
		}
		total += size
	}
	return total
}

func pointers(list []syntax.Expr) []*syntax.Expr {
	out := make([]*syntax.Expr, len(list))
	for i := range list {
		out[i] = &list[i]
	}
	return out
}
