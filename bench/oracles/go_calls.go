// Asks go/types what each call names, and prints a call-truth file.
//
//	go run go_calls.go REPOSITORY > truth.json
//
// No dependency is downloaded: a call on something from a missing one is left out, as are calls through variables and
// files that this platform does not build. A call through an interface may mean its method or any implementation, and
// a call of a function may mean its twin for another platform.
package main

import (
	"encoding/json"
	"errors"
	"go/ast"
	"go/build"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"log"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

type function struct {
	Path  string `json:"path"`
	Name  string `json:"name"`
	Start int    `json:"start"`
	End   int    `json:"end"`
}

type call struct {
	Caller  int    `json:"caller"`
	Name    string `json:"name"`
	Targets []int  `json:"targets"`
}

type project struct {
	positions *token.FileSet
	library   types.Importer
	info      *types.Info
	files     map[string][]*ast.File // By import path.
	packages  map[string]*types.Package
	functions []function
	numbers   map[token.Pos]int // By the position of the name.
	twinKeys  map[int]string
	twins     map[string][]int
}

var modulePattern = regexp.MustCompile(`(?m)^module\s+"?([^\s"]+)`)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: go run go_calls.go REPOSITORY")
	}
	positions := token.NewFileSet()
	build.Default.CgoEnabled = false
	p := &project{
		positions: positions,
		library:   importer.ForCompiler(positions, "source", nil),
		info:      &types.Info{Uses: map[*ast.Ident]types.Object{}, Defs: map[*ast.Ident]types.Object{}},
		files:     map[string][]*ast.File{},
		packages:  map[string]*types.Package{},
		numbers:   map[token.Pos]int{},
		twinKeys:  map[int]string{},
		twins:     map[string][]int{},
	}
	if err := p.read(os.Args[1]); err != nil {
		log.Fatal(err)
	}
	var calls []call
	importPaths := slices.Sorted(maps.Keys(p.files))
	for _, importPath := range importPaths {
		p.Import(importPath)
	}
	methods := map[string][]*types.Func{}
	for _, object := range p.info.Defs {
		if method, ok := object.(*types.Func); ok && method.Signature().Recv() != nil {
			methods[method.Name()] = append(methods[method.Name()], method)
		}
	}
	for _, importPath := range importPaths {
		for _, file := range p.files[importPath] {
			for _, declaration := range file.Decls {
				if caller, ok := declaration.(*ast.FuncDecl); ok {
					calls = append(calls, p.callsIn(caller, methods)...)
				}
			}
		}
	}
	if err := json.NewEncoder(os.Stdout).Encode(map[string]any{"functions": p.functions, "calls": calls}); err != nil {
		log.Fatal(err)
	}
}

func (p *project) read(root string) error {
	importPaths := map[string]string{}
	return fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		folder, full := path.Dir(name), filepath.Join(root, name)
		if entry.IsDir() {
			if slices.Contains([]string{".git", "testdata", "vendor"}, entry.Name()) {
				return fs.SkipDir
			}
			importPaths[name] = importPaths[folder] + "/" + entry.Name()
			manifest, _ := os.ReadFile(filepath.Join(full, "go.mod"))
			if found := modulePattern.FindSubmatch(manifest); found != nil {
				importPaths[name] = string(found[1])
			}
			return nil
		}
		if !strings.HasSuffix(name, ".go") {
			return nil
		}
		file, err := parser.ParseFile(p.positions, full, nil, parser.SkipObjectResolution)
		if err != nil {
			return nil
		}
		importPath := importPaths[folder]
		if strings.HasSuffix(file.Name.Name, "_test") {
			importPath += "_test"
		}
		p.list(file, name, importPath)
		if built, _ := build.Default.MatchFile(filepath.Dir(full), entry.Name()); built {
			p.files[importPath] = append(p.files[importPath], file)
		}
		return nil
	})
}

func (p *project) list(file *ast.File, filePath, importPath string) {
	add := func(name *ast.Ident, whole ast.Node, owner string) {
		number, key := len(p.functions), importPath+" "+file.Name.Name+" "+owner+" "+name.Name
		start, end := p.positions.PositionFor(whole.Pos(), false), p.positions.PositionFor(whole.End(), false)
		p.functions = append(p.functions, function{filePath, name.Name, start.Line, end.Line})
		p.numbers[name.Pos()], p.twinKeys[number], p.twins[key] = number, key, append(p.twins[key], number)
	}
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncDecl:
			owner := ""
			if node.Recv != nil && len(node.Recv.List) > 0 {
				owner = strings.TrimPrefix(types.ExprString(node.Recv.List[0].Type), "*")
			}
			add(node.Name, node, owner)
		case *ast.InterfaceType:
			for _, method := range node.Methods.List {
				for _, name := range method.Names {
					add(name, method, p.positions.Position(node.Pos()).String())
				}
			}
		}
		return true
	})
}

// Import checks a package of the project once, ignoring the errors that missing dependencies cause.
func (p *project) Import(importPath string) (*types.Package, error) {
	if checked, known := p.packages[importPath]; known {
		return checked, nil
	}
	files, own := p.files[importPath]
	if !own {
		if strings.Contains(strings.Split(importPath, "/")[0], ".") {
			return nil, errors.New("not in the repository")
		}
		return p.library.Import(importPath)
	}
	checked := types.NewPackage(importPath, files[0].Name.Name)
	p.packages[importPath] = checked
	config := &types.Config{Importer: p, FakeImportC: true, Error: func(error) {}}
	types.NewChecker(config, p.positions, checked, p.info).Files(files)
	return checked, nil
}

func (p *project) callsIn(caller *ast.FuncDecl, methods map[string][]*types.Func) (calls []call) {
	targets, unsure := map[string][]int{}, map[string]bool{}
	ast.Inspect(caller, func(node ast.Node) bool {
		if site, ok := node.(*ast.CallExpr); ok {
			if name := calledName(site.Fun); name != nil {
				callee, known := p.info.Uses[name].(*types.Func)
				unsure[name.Name] = unsure[name.Name] || !known
				if known {
					targets[name.Name] = append(targets[name.Name], p.meanings(callee.Origin(), methods[name.Name])...)
				}
			}
		}
		return true
	})
	for _, name := range slices.Sorted(maps.Keys(targets)) {
		if !unsure[name] {
			slices.Sort(targets[name])
			calls = append(calls, call{p.numbers[caller.Name.Pos()], name, append([]int{}, slices.Compact(targets[name])...)})
		}
	}
	return calls
}

func (p *project) meanings(callee *types.Func, namesakes []*types.Func) []int {
	number, own := p.numbers[callee.Pos()]
	if !own {
		return nil
	}
	found := slices.Clone(p.twins[p.twinKeys[number]])
	if receiver := callee.Signature().Recv(); receiver != nil {
		if required, ok := receiver.Type().Underlying().(*types.Interface); ok {
			for _, method := range namesakes {
				holder := method.Signature().Recv().Type()
				if !types.IsInterface(holder) && (types.Implements(holder, required) || types.Implements(types.NewPointer(holder), required)) {
					found = append(found, p.numbers[method.Pos()])
				}
			}
		}
	}
	return found
}

func calledName(called ast.Expr) *ast.Ident {
	switch called := ast.Unparen(called).(type) {
	case *ast.Ident:
		return called
	case *ast.SelectorExpr:
		return called.Sel
	case *ast.IndexExpr:
		return calledName(called.X)
	case *ast.IndexListExpr:
		return calledName(called.X)
	}
	return nil
}
