// Ask kotlinc's front end what each call names, and print a truth file (see docs/benchmarks.md).
//
//   java -cp KOTLIN/lib/kotlin-compiler.jar KotlincCalls.java ROOT CLASSPATH FOLDER... > truth.json
//
// It needs Kotlin 2.0. The folders, which may hold Kotlin and Java, are analysed as one module, so name the sources of
// one platform. CLASSPATH must hold kotlin-stdlib.jar. A call's targets are the overload that the compiler chose, every
// override of it in the project, and its `expect` or `actual` twin. Calls in Java files are resolved by the Java front end
// that kotlinc embeds. Constructors, operator symbols, properties, calls through variables and calls that do not
// resolve are not judged.
import com.intellij.openapi.util.Disposer;
import com.intellij.psi.*;
import com.intellij.psi.util.PsiTreeUtil;
import java.io.File;
import java.nio.file.*;
import java.util.*;
import org.jetbrains.kotlin.asJava.elements.KtLightElement;
import org.jetbrains.kotlin.cli.common.CLIConfigurationKeys;
import org.jetbrains.kotlin.cli.common.config.ContentRootsKt;
import org.jetbrains.kotlin.cli.common.messages.MessageCollector;
import org.jetbrains.kotlin.cli.jvm.compiler.*;
import org.jetbrains.kotlin.cli.jvm.config.JvmContentRootsKt;
import org.jetbrains.kotlin.config.*;
import org.jetbrains.kotlin.descriptors.*;
import org.jetbrains.kotlin.load.java.sources.JavaSourceElement;
import org.jetbrains.kotlin.load.java.structure.impl.JavaElementImpl;
import org.jetbrains.kotlin.psi.*;
import org.jetbrains.kotlin.resolve.*;
import org.jetbrains.kotlin.resolve.calls.model.VariableAsFunctionResolvedCall;
import org.jetbrains.kotlin.resolve.calls.util.CallUtilKt;

class KotlincCalls {
  record Key(int caller, String name) {}

  // A function's id is its index in `functions`. Those from outside the project count down from NOT_JUDGED.
  static final int NOT_JUDGED = -1;
  static final Map<Object, Integer> outside = new HashMap<>(), twins = new HashMap<>();
  static final Map<PsiElement, Integer> ids = new LinkedHashMap<>();
  static final List<String> functions = new ArrayList<>(), names = new ArrayList<>();
  static final Map<Integer, Set<Integer>> standIns = new HashMap<>();
  static final Map<Key, Set<Integer>> called = new LinkedHashMap<>();

  public static void main(String[] args) throws Exception {
    Path root = Path.of(args[0]).toRealPath();
    var folders = Arrays.stream(args).skip(2).map(root::resolve).toList();
    var environment = environment(folders, args[1]);
    var sources = environment.getSourceFiles();
    var context = TopDownAnalyzerFacadeForJVM.analyzeFilesWithJavaIntegration(environment.getProject(), sources,
        new NoScopeRecordCliBindingTrace(environment.getProject()), environment.getConfiguration(),
        environment::createPackagePartProvider).getBindingContext();
    var files = new ArrayList<PsiFile>(sources);
    for (Path folder : folders)
      for (Path path : Files.walk(folder).filter(p -> p.toString().endsWith(".java")).sorted().toList())
        files.add(PsiManager.getInstance(environment.getProject()).findFile(environment.findLocalFile(path.toString())));
    for (var file : files) listFunctions(file, root);
    for (var function : ids.keySet()) linkOverrides(function, context);
    for (var file : files) {
      if (file instanceof KtFile) readKotlinCalls(file, context);
      else readJavaCalls(file);
    }
    print();
    System.exit(0);
  }

  static KotlinCoreEnvironment environment(List<Path> folders, String classpath) {
    var settings = new CompilerConfiguration();
    settings.put(CommonConfigurationKeys.MODULE_NAME, "main");
    settings.put(CLIConfigurationKeys.MESSAGE_COLLECTOR_KEY, MessageCollector.Companion.getNONE());
    settings.put(JVMConfigurationKeys.JDK_HOME, new File(System.getProperty("java.home")));
    settings.put(CommonConfigurationKeys.LANGUAGE_VERSION_SETTINGS, new LanguageVersionSettingsImpl(
        LanguageVersion.KOTLIN_1_9, ApiVersion.KOTLIN_2_0, Map.of(AnalysisFlags.getSkipMetadataVersionCheck(), true),
        Map.of(LanguageFeature.MultiPlatformProjects, LanguageFeature.State.ENABLED)));
    for (String entry : classpath.split(File.pathSeparator)) JvmContentRootsKt.addJvmClasspathRoot(settings, new File(entry));
    for (Path folder : folders) {
      ContentRootsKt.addKotlinSourceRoot(settings, folder.toString(), folder.toString().contains("common"), null);
      JvmContentRootsKt.addJavaSourceRoot(settings, folder.toFile());
    }
    return KotlinCoreEnvironment.createForProduction(Disposer.newDisposable(), settings, EnvironmentConfigFiles.JVM_CONFIG_FILES);
  }

  static void listFunctions(PsiFile file, Path root) {
    var lines = file.getViewProvider().getDocument();
    for (PsiNamedElement function : PsiTreeUtil.<PsiNamedElement>findChildrenOfAnyType(file, KtNamedFunction.class, KtSecondaryConstructor.class, PsiMethod.class)) {
      if (function.getName() == null) continue;
      PsiElement first = function.getFirstChild();
      while (first instanceof PsiComment || first instanceof PsiWhiteSpace) first = first.getNextSibling();
      ids.put(function, functions.size());
      names.add(function.getName());
      functions.add("{\"path\":\"%s\",\"name\":\"%s\",\"start\":%d,\"end\":%d}".formatted(
          root.relativize(Path.of(file.getVirtualFile().getPath())), escape(function.getName()),
          lines.getLineNumber(first.getTextRange().getStartOffset()) + 1, lines.getLineNumber(function.getTextRange().getEndOffset()) + 1));
    }
  }

  static void linkOverrides(PsiElement function, BindingContext context) {
    int id = ids.get(function);
    if (function instanceof PsiMethod method) {
      for (var above : method.findSuperMethods()) addStandIn(idOf(above), id);
    } else if (context.get(BindingContext.DECLARATION_TO_DESCRIPTOR, function) instanceof FunctionDescriptor descriptor) {
      for (var above : DescriptorUtils.getAllOverriddenDescriptors(descriptor)) addStandIn(idOf(above), id);
      if (descriptor.isExpect() || descriptor.isActual()) {
        var types = new ArrayList<ParameterDescriptor>(descriptor.getValueParameters());
        if (descriptor.getExtensionReceiverParameter() != null) types.add(descriptor.getExtensionReceiverParameter());
        String shape = DescriptorUtils.getFqName(descriptor) + types.stream().map(one -> one.getType().toString()).toList().toString();
        int twin = twins.computeIfAbsent(shape, k -> id);
        addStandIn(id, twin);
        addStandIn(twin, id);
      }
    }
  }

  static void addStandIn(int function, int other) {
    if (function != NOT_JUDGED && other >= 0) standIns.computeIfAbsent(function, k -> new HashSet<>()).add(other);
  }

  static void readKotlinCalls(PsiFile file, BindingContext context) {
    for (var name : PsiTreeUtil.findChildrenOfType(file, KtSimpleNameExpression.class)) {
      boolean isCallee = name.getParent() instanceof KtCallExpression call && call.getCalleeExpression() == name;
      boolean isInfix = name instanceof KtOperationReferenceExpression operator && operator.getOperationSignTokenType() == null;
      if (!isCallee && !isInfix) continue;
      var chosen = chosenAt(name, name.getReferencedName());
      var resolved = CallUtilKt.getResolvedCall(name, context);
      if (resolved == null || !resolved.getStatus().isSuccess() || resolved instanceof VariableAsFunctionResolvedCall
          || !(resolved.getResultingDescriptor() instanceof SimpleFunctionDescriptor function) || hasUnknownArgument(resolved.getCall(), context)
          || function instanceof org.jetbrains.kotlin.resolve.sam.SamConstructorDescriptor) chosen.add(NOT_JUDGED);
      else if (function.getKind().isReal() && function.getKind() != CallableMemberDescriptor.Kind.DELEGATION) chosen.add(idOf(function));
      else for (var above : DescriptorUtils.getAllOverriddenDeclarations(function)) chosen.add(idOf(above));
    }
  }

  /** Tells whether an argument's type is from a missing library, in which case any overload would do for the compiler. */
  static boolean hasUnknownArgument(Call call, BindingContext context) {
    return call.getValueArguments().stream().map(ValueArgument::getArgumentExpression).filter(Objects::nonNull)
        .anyMatch(argument -> context.getType(argument) != null && org.jetbrains.kotlin.types.KotlinTypeKt.isError(context.getType(argument)));
  }

  static void readJavaCalls(PsiFile file) {
    for (var call : PsiTreeUtil.findChildrenOfType(file, PsiMethodCallExpression.class)) {
      var name = call.getMethodExpression();
      var result = call.resolveMethodGenerics();
      boolean isJudged = result.isValidResult() && result.getElement() instanceof PsiMethod method && !method.isConstructor();
      chosenAt(call, name.getReferenceName()).add(isJudged ? idOf(result.getElement()) : NOT_JUDGED);
    }
  }

  static Set<Integer> chosenAt(PsiElement place, String name) {
    while (place != null && !ids.containsKey(place)) place = place.getParent();
    return place == null ? new HashSet<>() : called.computeIfAbsent(new Key(ids.get(place), name), k -> new HashSet<>());
  }

  static int idOf(FunctionDescriptor function) {
    var source = function.getOriginal().getSource();
    if (source instanceof JavaSourceElement java && java.getJavaElement() instanceof JavaElementImpl<?> element) return idOf(element.getPsi());
    return ids.getOrDefault(DescriptorToSourceUtils.descriptorToDeclaration(function), outsideId(function.getOriginal()));
  }

  static int idOf(PsiElement element) {
    if (element instanceof KtLightElement<?, ?> light) return ids.getOrDefault(light.getKotlinOrigin(), NOT_JUDGED);
    return ids.getOrDefault(element, outsideId(element));
  }

  static int outsideId(Object function) {
    return outside.computeIfAbsent(function, k -> NOT_JUDGED - 1 - outside.size());
  }

  static void print() {
    var calls = new ArrayList<String>();
    called.forEach((key, chosen) -> {
      // A function that is called by an alias or by its name on the JVM is not judged: the scorer matches by name.
      if (chosen.contains(NOT_JUDGED) || chosen.stream().anyMatch(id -> id >= 0 && !names.get(id).equals(key.name()))) return;
      var targets = new TreeSet<Integer>();
      chosen.forEach(id -> gather(id, targets));
      targets.removeIf(id -> id < 0);
      // Nor is a call of an outside method that the project overrides.
      if (targets.isEmpty() || chosen.stream().anyMatch(id -> id >= 0))
        calls.add("{\"caller\":%d,\"name\":\"%s\",\"targets\":%s}".formatted(key.caller(), escape(key.name()), targets));
    });
    System.out.println("{\"functions\":[" + String.join(",", functions) + "],\"calls\":[" + String.join(",", calls) + "]}");
  }

  static void gather(int id, Set<Integer> targets) {
    if (targets.add(id)) standIns.getOrDefault(id, Set.of()).forEach(other -> gather(other, targets));
  }

  static String escape(String text) {
    return text.replace("\\", "\\\\").replace("\"", "\\\"");
  }
}
