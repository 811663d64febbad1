// Ask the C# compiler what each call names, and print a truth file (see docs/benchmarks.md).
//
//   dotnet RoslynCalls.dll ROOT 'SYMBOL;SYMBOL…' PROJECT.csproj... > truth.json
//
// It needs only the .NET SDK, whose folder is $SDK, and no packages. To build it:
//
//   cp $SDK/Roslyn/bincore/Microsoft.CodeAnalysis{,.CSharp}.dll .
//   cp $SDK/Roslyn/bincore/csc.runtimeconfig.json RoslynCalls.runtimeconfig.json
//   dotnet $SDK/Roslyn/bincore/csc.dll -out:RoslynCalls.dll RoslynCalls.cs \
//     $(printf -- '-r:%s ' Microsoft.*.dll $SDK/../../packs/Microsoft.NETCore.App.Ref/*/ref/*/*.dll)
//
// A call's targets are the overload that the compiler chose, and every override and implementation of it in the
// projects. The symbols are those for `#if`. Packages are not restored, so a call that needs one is not judged.
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Text.Json;
using System.Xml.Linq;
using Microsoft.CodeAnalysis;
using Microsoft.CodeAnalysis.CSharp;
using Microsoft.CodeAnalysis.CSharp.Syntax;

var root = Path.GetFullPath(args[0]);
var projects = new Projects(root, args[1].Split(';', StringSplitOptions.RemoveEmptyEntries));
foreach (var path in args[2..]) projects.Load(Path.GetFullPath(path, root));

var functions = new List<object>();
var ids = new Dictionary<(string, int), int>();
var overriders = new Dictionary<(string, int), HashSet<int>>();
var called = new Dictionary<(int Caller, string Name), List<IMethodSymbol>>();
var seen = new HashSet<string> { "" };
foreach (var compilation in projects.All)
foreach (var tree in compilation.SyntaxTrees.Where(tree => seen.Add(tree.FilePath)))
{
    var model = compilation.GetSemanticModel(tree);
    foreach (var node in tree.GetRoot().DescendantNodes())
    {
        if (FunctionName(node) is { } name) AddFunction(node, name, model);
        else if (node is InvocationExpressionSyntax call) AddCall(call, model);
        else if (node is BaseObjectCreationExpressionSyntax) Record(node, model.GetTypeInfo(node).Type?.Name, null);
        else if (node is TypeDeclarationSyntax type) AddImplementations(model.GetDeclaredSymbol(type));
    }
}

var calls = new List<object>();
foreach (var (key, chosen) in called.Where(entry => entry.Value.All(IsJudged)))
{
    var places = chosen.SelectMany(Places).Where(ids.ContainsKey).ToList();
    var targets = places.SelectMany(place => overriders.GetValueOrDefault(place, []).Append(ids[place])).Distinct();
    if (places.Count > 0 || !chosen.Any(MayRunProjectCode))
        calls.Add(new { caller = key.Caller, name = key.Name, targets = targets.Order() });
}
Console.WriteLine(JsonSerializer.Serialize(new { functions, calls }));

void AddFunction(SyntaxNode node, string name, SemanticModel model)
{
    var lines = node.GetLocation().GetLineSpan();
    var id = Id(Place(node));
    var path = Path.GetRelativePath(root, node.SyntaxTree.FilePath);
    functions[id] = new { path, name, start = lines.StartLinePosition.Line + 1, end = lines.EndLinePosition.Line + 1 };
    if (model.GetDeclaredSymbol(node) is IMethodSymbol method)
        for (var above = method.OverriddenMethod; above != null; above = above.OverriddenMethod) AddOverrider(above, id);
}

void AddImplementations(INamedTypeSymbol type)
{
    foreach (var declared in type.AllInterfaces.SelectMany(face => face.GetMembers()).OfType<IMethodSymbol>())
        if (type.FindImplementationForInterfaceMember(declared) is IMethodSymbol { MethodKind: MethodKind.Ordinary or MethodKind.ExplicitInterfaceImplementation } method)
            foreach (var syntax in method.OriginalDefinition.DeclaringSyntaxReferences.Select(found => found.GetSyntax()))
                if (FunctionName(syntax) != null) AddOverrider(declared, Id(Place(syntax)));
}

void AddOverrider(IMethodSymbol above, int id)
{
    foreach (var place in Places(above).DefaultIfEmpty(LibraryKey(above)))
    {
        overriders.TryAdd(place, []);
        overriders[place].Add(id);
    }
}

void AddCall(InvocationExpressionSyntax call, SemanticModel model)
{
    var name = call.Expression switch
    {
        MemberAccessExpressionSyntax access => access.Name,
        MemberBindingExpressionSyntax binding => binding.Name,
        var other => other as SimpleNameSyntax,
    };
    if (name != null && name.Identifier.Text != "nameof")
        Record(call, name.Identifier.ValueText, model.GetSymbolInfo(call).Symbol as IMethodSymbol);
}

// With no method, the name is not judged in this caller. That is so for a constructor, whose name a method may share.
void Record(SyntaxNode call, string name, IMethodSymbol method)
{
    if (name == null || call.Ancestors().FirstOrDefault(node => FunctionName(node) != null) is not { } caller) return;
    var key = (Id(Place(caller)), name);
    called.TryAdd(key, []);
    called[key].Add(method);
}

int Id((string, int) place)
{
    if (ids.TryAdd(place, functions.Count)) functions.Add(null);
    return ids[place];
}

bool MayRunProjectCode(IMethodSymbol method) => overriders.ContainsKey(LibraryKey(method));

static bool IsJudged(IMethodSymbol method) => method is { MethodKind: not (MethodKind.DelegateInvoke or MethodKind.FunctionPointerSignature) };

static (string, int) LibraryKey(IMethodSymbol method) => (method.OriginalDefinition.ToDisplayString(), -1);

static (string, int) Place(SyntaxNode node) => (node.SyntaxTree.FilePath, node.SpanStart);

static IEnumerable<(string, int)> Places(IMethodSymbol method)
{
    var declared = (method.ReducedFrom ?? method).OriginalDefinition;
    var parts = new[] { declared, declared.PartialImplementationPart, declared.PartialDefinitionPart };
    return parts.Where(part => part != null).SelectMany(part => part.DeclaringSyntaxReferences).Select(found => Place(found.GetSyntax()));
}

static string FunctionName(SyntaxNode node) => node switch
{
    MethodDeclarationSyntax method => method.Identifier.ValueText,
    LocalFunctionStatementSyntax local => local.Identifier.ValueText,
    ConstructorDeclarationSyntax constructor => constructor.Identifier.ValueText,
    PropertyDeclarationSyntax property => property.Identifier.ValueText,
    DestructorDeclarationSyntax => "~Finalize",
    IndexerDeclarationSyntax => "operator[]",
    OperatorDeclarationSyntax or ConversionOperatorDeclarationSyntax => "operator",
    _ => null,
};

/// <summary>Compilations of project files, with their sources, usings and references. Conditions are not evaluated.</summary>
class Projects(string root, string[] symbols)
{
    const string ImplicitUsings = "System System.Collections.Generic System.IO System.Linq System.Net.Http System.Threading System.Threading.Tasks";

    readonly Dictionary<string, CSharpCompilation> loaded = [];
    readonly CSharpParseOptions syntax = new(LanguageVersion.Preview, preprocessorSymbols: symbols);
    readonly List<MetadataReference> framework = Framework();

    public IEnumerable<CSharpCompilation> All => loaded.Values;

    public CSharpCompilation Load(string path)
    {
        if (loaded.TryGetValue(path, out var known)) return known;
        var folder = Path.GetDirectoryName(path);
        var settings = Settings(path).ToList();
        IEnumerable<XElement> Items(string name) => settings.Where(element => element.Name.LocalName == name);
        IEnumerable<string> Paths(string name, string attribute) => Items(name).Select(item => (string)item.Attribute(attribute))
            .Where(written => written != null).Select(written => Path.GetFullPath(written.Replace('\\', '/'), folder));

        var usings = Items("Using").Where(item => item.Attribute("Include") != null).Select(UsingDirective).ToList();
        if (Items("ImplicitUsings").Any(item => item.Value is "enable" or "true"))
            usings.AddRange(ImplicitUsings.Split().Select(name => $"global using {name};"));
        var sources = Sources(folder + "/**").Concat(Paths("Compile", "Include").SelectMany(Sources))
            .Except(Paths("Compile", "Remove").SelectMany(Sources)).Order();
        var trees = sources.Select(file => CSharpSyntaxTree.ParseText(File.ReadAllText(file), syntax, file))
            .Append(CSharpSyntaxTree.ParseText(string.Concat(usings), syntax));
        var direct = Paths("ProjectReference", "Include").Where(other => other != path && File.Exists(other) && !IsGenerator(other)).Select(Load).ToList();
        var referenced = direct.Concat(direct.SelectMany(other => other.References.OfType<CompilationReference>().Select(reference => reference.Compilation)));
        var references = framework.Concat(referenced.Distinct().Select(other => other.ToMetadataReference()));
        var name = Path.GetFileNameWithoutExtension(path);
        var friends = Items("InternalsVisibleTo").Select(item => (string)item.Attribute("Include"))
            .Select(friend => $"[assembly: System.Runtime.CompilerServices.InternalsVisibleTo(\"{friend}\")]");
        var options = new CSharpCompilationOptions(OutputKind.DynamicallyLinkedLibrary, allowUnsafe: true);
        return loaded[path] = CSharpCompilation.Create(name, trees.Append(CSharpSyntaxTree.ParseText(string.Concat(friends), syntax)), references, options);
    }

    IEnumerable<XElement> Settings(string project)
    {
        var files = new List<string> { project };
        for (var folder = Path.GetDirectoryName(project); folder.StartsWith(root); folder = Path.GetDirectoryName(folder))
            files.AddRange(Directory.GetFiles(folder, "Directory.Build.*s"));
        return files.SelectMany(file => XDocument.Load(file).Descendants());
    }

    static bool IsGenerator(string project) => File.ReadAllText(project).Contains("Microsoft.CodeAnalysis.CSharp\"");

    static string UsingDirective(XElement item)
    {
        var prefix = item.Attribute("Alias") is { } alias ? alias.Value + " =" : item.Attribute("Static") != null ? "static" : "";
        return $"global using {prefix} {item.Attribute("Include").Value};";
    }

    static IEnumerable<string> Sources(string pattern)
    {
        if (!pattern.Contains('*')) return File.Exists(pattern) ? [pattern] : [];
        var folder = Path.GetDirectoryName(pattern[..pattern.IndexOf('*')]);
        var depth = pattern.Contains("**") ? SearchOption.AllDirectories : SearchOption.TopDirectoryOnly;
        return Directory.Exists(folder) ? Directory.GetFiles(folder, Path.GetFileName(pattern), depth).Where(file => file.EndsWith(".cs")) : [];
    }

    static List<MetadataReference> Framework()
    {
        var packs = Path.GetFullPath("../../../packs", Path.GetDirectoryName(typeof(object).Assembly.Location));
        var libraries = Directory.GetDirectories(packs, "*.App.Ref").SelectMany(pack => Directory.GetFiles(pack, "*.dll", SearchOption.AllDirectories));
        return [.. libraries.Where(file => file.Contains("/ref/")).Select(file => MetadataReference.CreateFromFile(file))];
    }
}
