<?php
/**
 * Writes a truth file of the method or function that each call in a PHP project reached while its tests ran.
 *
 *     cd COPY_OF_THE_PROJECT
 *     php php_calls.php src [lib ...]
 *     TRACE_OUT=truth.json php -d auto_prepend_file=php_calls.php vendor/bin/phpunit
 *
 * The first command rewrites those folders in place, keeping every line's number, so that each call reports its
 * receiver. It needs PHP-Parser 4 on the include path. The second asks reflection what the receivers' methods are.
 *
 * A caller and a name are judged if every such call ran. The targets are what ran, and what a call through the same
 * declaration could reach. Left out are constructors, calls through variables or `__call`, calls inside strings, and
 * methods that `eval` made, as those of mocks are.
 */

namespace CallTruth;

use PhpParser\{Lexer, Node, ParserFactory};
use PhpParser\Node\{Expr, Stmt};
use ReflectionClass;
use ReflectionFunction;
use ReflectionFunctionAbstract;

const SITES_FILE = '.call-sites.json';

/** The rewriter of source files, which lists their functions and call sites. */
final class Instrumenter
{
    public array $functions = [];
    public array $sites = [];
    private array $edits;
    private string $path;
    private string $source;

    public function rewrite(string $path): void
    {
        $lexer = new Lexer\Emulative(['usedAttributes' => ['startLine', 'endLine', 'startFilePos', 'endFilePos']]);
        [$this->path, $this->source, $this->edits] = [$path, file_get_contents($path), []];
        $this->visit((new ParserFactory())->create(ParserFactory::PREFER_PHP7, $lexer)->parse($this->source), null, false);
        usort($this->edits, fn ($one, $other) => $one[0] <=> $other[0]);
        [$rewritten, $position] = ['', 0];
        foreach ($this->edits as [$start, $length, $text]) {
            $rewritten .= substr($this->source, $position, $start - $position) . $text;
            $position = $start + $length;
        }
        file_put_contents($path, $rewritten . substr($this->source, $position));
    }

    private function visit(mixed $node, ?int $caller, bool $inString): void
    {
        if (is_array($node)) {
            foreach ($node as $child) {
                $this->visit($child, $caller, $inString);
            }
        }
        if (!$node instanceof Node) {
            return;
        }
        if ($node instanceof Stmt\Function_ || $node instanceof Stmt\ClassMethod) {
            $caller = count($this->functions);
            $lines = ['start' => $node->getStartLine(), 'end' => $node->getEndLine()];
            $this->functions[] = ['path' => $this->path, 'name' => $node->name->name] + $lines;
        } elseif ($caller !== null && ($name = self::calledName($node)) && $name !== '__construct') {
            $this->sites[] = [$caller, $name];
            if (!$inString && !$node->isFirstClassCallable()) {
                $this->instrument($node, count($this->sites) - 1, $name);
            }
        }
        foreach ($node->getSubNodeNames() as $field) {
            $this->visit($node->$field, $caller, $inString || $node instanceof Node\Scalar\Encapsed);
        }
    }

    private static function calledName(Node $node): ?string
    {
        $name = $node instanceof Expr\CallLike && !$node instanceof Expr\New_ ? $node->name : null;
        return $name instanceof Node\Name ? $name->getLast() : ($name instanceof Node\Identifier ? $name->name : null);
    }

    private function instrument(Expr\CallLike $call, int $site, string $name): void
    {
        $recorder = '\\' . Recorder::class;
        if ($call instanceof Expr\FuncCall) {
            $last = $call->args ? $call->args[count($call->args) - 1] : null;
            if ($last?->name === null) {
                $end = $last ? $last->getEndFilePos() + 1 : $call->getEndFilePos();
                $this->edits[] = [$end, 0, ($last ? ', ' : '') . "...$recorder::function($site, __NAMESPACE__, '{$this->text($call->name)}')"];
            }
        } elseif ($call instanceof Expr\StaticCall) {
            $class = $this->text($call->class) . ($call->class instanceof Node\Name ? '::class' : '');
            if ($call->class instanceof Node\Name || $call->class instanceof Expr\Variable) {
                $this->edits[] = [$call->name->getStartFilePos(), strlen($name), "{{$recorder}::static($site, $class, '$name')}"];
            }
        } else {
            $arrow = strrpos(substr($this->source, 0, $call->name->getStartFilePos()), '->');
            $arrow -= (int) ($call instanceof Expr\NullsafeMethodCall);
            // The wrapper would end the short circuit of an earlier `?->`.
            $carried = $call instanceof Expr\MethodCall && str_contains($this->text($call->var), '?->') ? '?' : '';
            $this->edits[] = [$call->getStartFilePos(), 0, "$recorder::receiver($site, __CLASS__, "];
            $this->edits[] = [$arrow, 0, ")$carried"];
        }
    }

    private function text(Node $node): string
    {
        return substr($this->source, $node->getStartFilePos(), $node->getEndFilePos() + 1 - $node->getStartFilePos());
    }
}

/** What the rewritten calls report to. */
final class Recorder
{
    /** For each site, the classes of its receivers, each with the class whose code made the call. */
    public static array $receivers = [];
    public static array $functions = [];

    public static function receiver(int $site, string $caller, mixed $receiver): mixed
    {
        if (is_object($receiver)) {
            self::$receivers[$site][$receiver::class] = $caller;
        }
        return $receiver;
    }

    public static function static(int $site, object|string $class, string $name): string
    {
        self::$receivers[$site][is_object($class) ? $class::class : $class] = '';
        return $name;
    }

    public static function function(int $site, string $namespace, string $name): array
    {
        self::$functions[$site] ??= ["$namespace\\$name", $name];
        return [];
    }
}

/** The maker of the truth file, from what was recorded. */
final class Report
{
    private array $ids = [];
    private array $subtypes = [];
    private array $families = [];

    public function __construct(private string $root, private array $functions, private array $sites)
    {
        foreach ($functions as $id => $function) {
            $this->ids["$root/$function[path]"][$function['end']][strtolower($function['name'])] = $id;
        }
        foreach ([...get_declared_classes(), ...get_declared_interfaces()] as $class) {
            foreach (self::lineage($class) as $base) {
                $this->subtypes[$base][] = $class;
            }
        }
    }

    public function write(string $path): void
    {
        $groups = $calls = [];
        foreach ($this->sites as $site => [$caller, $name]) {
            $groups["$caller $name"][] = $this->reached($site, $name);
        }
        foreach ($groups as $key => $group) {
            if (in_array(null, $group, true)) {
                continue;
            }
            [$ran, $related] = [array_merge(...array_column($group, 0)), array_merge(...array_column($group, 1))];
            // A call that reached only a test's class says nothing of the project's own methods.
            if ($ran || !$related) {
                [$caller, $name] = explode(' ', $key);
                $targets = array_values(array_unique([...$ran, ...$related]));
                $calls[] = ['caller' => (int) $caller, 'name' => $ran ? $this->functions[$ran[0]]['name'] : $name, 'targets' => $targets];
            }
        }
        file_put_contents($path, json_encode(['functions' => $this->functions, 'calls' => $calls], JSON_UNESCAPED_SLASHES));
    }

    /** Returns the ids of what ran at a site and those of their families, or null if nothing of that name ran. */
    private function reached(int $site, string $name): ?array
    {
        foreach (array_filter(Recorder::$functions[$site] ?? [], 'function_exists') as $function) {
            $ids = $this->idsOf(new ReflectionFunction($function), $name);
            // `use function` may have meant another function than the global one.
            return $ids || (new ReflectionFunction($function))->isInternal() ? [$ids, []] : null;
        }
        $found = null;
        foreach (Recorder::$receivers[$site] ?? [] as $class => $caller) {
            $isPrivate = $caller && is_a($class, $caller, true) && method_exists($caller, $name)
                && (new \ReflectionMethod($caller, $name))->isPrivate();
            $class = $isPrivate ? $caller : $class;
            if (method_exists($class, $name)) {
                $method = new \ReflectionMethod($class, $name);
                $ids = $this->idsOf($method, $name);
                $isAlias = !$ids && isset($this->ids[$method->getFileName()]);
                if (!$isAlias && !str_ends_with((string) $method->getFileName(), "eval()'d code")) {
                    $related = $isPrivate ? [] : $this->families[$class][$name] ??= $this->family($class, $name);
                    $found = [[...$found[0] ?? [], ...$ids], [...$found[1] ?? [], ...$related]];
                }
            }
        }
        return $found;
    }

    /** Returns the definitions of `$name` that a call through the same declaration could reach. */
    private function family(string $class, string $name): array
    {
        $ids = [];
        foreach (self::lineage($class) as $base) {
            if ($this->defined($base, $name)) {
                foreach ([$base, ...$this->subtypes[$base] ?? []] as $subtype) {
                    array_push($ids, ...$this->defined($subtype, $name));
                }
            }
        }
        return array_unique($ids);
    }

    private function defined(string $class, string $name): array
    {
        return method_exists($class, $name) ? $this->idsOf(new \ReflectionMethod($class, $name), $name) : [];
    }

    private function idsOf(ReflectionFunctionAbstract $function, string $name): array
    {
        $id = $this->ids[$function->getFileName()][$function->getEndLine()][strtolower($name)] ?? null;
        return $id === null ? [] : [$id];
    }

    /** Returns a class with its parents, its interfaces and their traits. */
    private static function lineage(string $class): array
    {
        $found = [(new ReflectionClass($class))->name, ...array_values(class_parents($class) + class_implements($class))];
        for ($index = 0; $index < count($found); $index++) {
            array_push($found, ...array_values(class_uses($found[$index])));
        }
        return $found;
    }
}

if (getenv('TRACE_OUT')) {
    register_shutdown_function(function (string $root, string $out) {
        (new Report($root, ...json_decode(file_get_contents("$root/" . SITES_FILE), true)))->write($out);
    }, getcwd(), getenv('TRACE_OUT'));
} else {
    require 'PhpParser/autoload.php';
    $instrumenter = new Instrumenter();
    foreach (array_slice($argv, 1) as $folder) {
        $paths = array_keys(iterator_to_array(new \RecursiveIteratorIterator(new \RecursiveDirectoryIterator($folder))));
        sort($paths);
        array_map($instrumenter->rewrite(...), preg_grep('/\.php$/', $paths));
    }
    file_put_contents(SITES_FILE, json_encode([$instrumenter->functions, $instrumenter->sites]));
}
