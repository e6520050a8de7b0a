// Package syntax parses Lua 5.1 source into a tree, with Lua's own error messages.
//
// A node's Line is the line that Lua 5.1 reports when that operation fails.
package syntax

// An Expr is an expression.
type Expr interface{ expr() }

// A Stmt is a statement.
type Stmt interface{ stmt() }

// A Chunk is a parsed source text.
type Chunk struct {
	Name      string
	Main      *Function
	Names     int // The number of Name nodes.
	Functions int // The number of Function nodes.
}

type (
	// Literal is nil, true or false.
	Literal struct{ Token Token }
	// Number is a numeral.
	Number struct{ Value float64 }
	// String is a string literal, or a field name.
	String struct{ Value string }
	// Vararg is "...".
	Vararg struct{}
	// VarargCount is the number of values in "...".
	VarargCount struct{}
	// Name declares or uses a variable. IDs count from 0 within a chunk.
	Name struct {
		Text string
		ID   int
		Line int
	}
	// Index is X[Key] or X.Key.
	Index struct {
		X, Key Expr
		Line   int
	}
	// Call is Fn(Args), or Fn:Method(Args).
	Call struct {
		Fn     Expr
		Method *String
		Args   []Expr
		Line   int
	}
	// Function is a function literal. IDs count from 0, the main function, within a chunk.
	Function struct {
		Params   []*Name
		IsVararg bool
		Body     []Stmt
		ID       int
		Line     int
	}
	// Unary is Op X.
	Unary struct {
		Op   Token
		X    Expr
		Line int
	}
	// Binary is X Op Y, for every operator but "..".
	Binary struct {
		Op   Token
		X, Y Expr
		Line int
	}
	// Concat joins two or more operands.
	Concat struct {
		Operands []Expr
		Line     int
	}
	// Paren is (X), which keeps only the first value of X.
	Paren struct{ X Expr }
	// Table is a table constructor.
	Table struct{ Fields []Field }
	// ExprPart is a single-valued expression that is compiled apart from the function around it.
	// The parser makes no parts; see package resolve.
	ExprPart struct{ X Expr }
)

// A Field is "[Key] = Value" or, with no key, the next positional value.
// If Part is set, it is instead a run of fields that is compiled apart.
type Field struct {
	Key, Value Expr
	Line       int
	Part       []Field
}

type (
	// Local is "local Names = Values".
	Local struct {
		Names  []*Name
		Values []Expr
	}
	// LocalFunction is "local function Name", whose body can see the name.
	LocalFunction struct {
		Name     *Name
		Function *Function
	}
	// Assign is "Targets = Values", or a function statement. A target is a *Name or an *Index.
	Assign struct {
		Targets, Values []Expr
		Line            int
	}
	// CallStmt is a call whose results are dropped.
	CallStmt struct{ Call *Call }
	// Do is a block.
	Do struct{ Body []Stmt }
	// While is a while loop.
	While struct {
		Cond Expr
		Body []Stmt
	}
	// Repeat is a repeat loop, whose condition sees the locals of its body.
	Repeat struct {
		Body []Stmt
		Cond Expr
	}
	// If is a conditional; an elseif is an If alone in Else.
	If struct {
		Cond       Expr
		Then, Else []Stmt
	}
	// NumericFor is "for Var = Start, Limit, Step".
	NumericFor struct {
		Var                *Name
		Start, Limit, Step Expr
		Body               []Stmt
		Line               int
	}
	// GenericFor is "for Names in Values".
	GenericFor struct {
		Names  []*Name
		Values []Expr
		Body   []Stmt
		Line   int
	}
	// Return is a return statement.
	Return struct{ Values []Expr }
	// Break leaves the innermost loop.
	Break struct{}
	// StmtPart is a run of statements that is compiled apart. It is not a scope.
	StmtPart struct{ Body []Stmt }
)

// IsMulti reports whether e can have any number of values.
func IsMulti(e Expr) bool {
	switch e.(type) {
	case *Call, *Vararg:
		return true
	}
	return false
}

func (*Literal) expr()     {}
func (*Number) expr()      {}
func (*String) expr()      {}
func (*Vararg) expr()      {}
func (*VarargCount) expr() {}
func (*Name) expr()        {}
func (*Index) expr()       {}
func (*Call) expr()        {}
func (*Function) expr()    {}
func (*Unary) expr()       {}
func (*Binary) expr()      {}
func (*Concat) expr()      {}
func (*Paren) expr()       {}
func (*Table) expr()       {}
func (*ExprPart) expr()    {}

func (*Local) stmt()         {}
func (*LocalFunction) stmt() {}
func (*Assign) stmt()        {}
func (*CallStmt) stmt()      {}
func (*Do) stmt()            {}
func (*While) stmt()         {}
func (*Repeat) stmt()        {}
func (*If) stmt()            {}
func (*NumericFor) stmt()    {}
func (*GenericFor) stmt()    {}
func (*Return) stmt()        {}
func (*Break) stmt()         {}
func (*StmtPart) stmt()      {}
