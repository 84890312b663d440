// Describes the public declarations as the compiler resolves them, as plain data. The description goes by
// entry point and structure, so it does not depend on which file or package declares a type.
//
// A shape is one of:
//   'string', '"allowed"'    a primitive, a literal or a type that only has a spelling, such as `keyof T`
//   '#Mandate'               the entry of that name in `types`
//   { name, args }           someone else's type, such as `Promise`, or a tuple
//   { union }, { all }       a union or an intersection
//   { members, calls, … }    an object or a function. The name of an optional member ends in `?`
import { join } from 'node:path';
import { SyntaxKind } from 'typescript/ast';
import { API, ModuleKind, ScriptTarget, SymbolFlags, TypeFlags } from 'typescript/sync';
import { entryPoints, publishedIn, root } from './workspace.js';

/** Gives `{ exports, types }` for the built workspace in `folder`, without the `/internal` subpaths. */
export function describeDeclarations(folder = root) {
  const entries = publishedIn(folder)
    .flatMap((manifest) =>
      entryPoints(manifest).map(({ specifier, file }) => [
        specifier,
        join(manifest.folder, file.replace(/\.js$/, '.d.ts')),
      ]),
    )
    .filter(([specifier]) => !specifier.endsWith('/internal'));
  const compiler = new API({ cwd: folder });
  try {
    const program = compiler.createProgram(
      entries.map(([, file]) => file),
      { module: ModuleKind.NodeNext, target: ScriptTarget.ESNext, strict: true, types: ['node'] },
    );
    const { checker } = program.getProject();
    const { shapeOf, types } = describer(checker);
    const exports = {};
    for (const [specifier, file] of entries) {
      const module = checker.getSymbolAtLocation(program.getSourceFile(file));
      // A class that is exported with `export type` is missing here, and nobody can construct it.
      const values = new Set(
        checker
          .getTypeOfSymbol(module)
          .getProperties()
          .map(({ name }) => name),
      );
      for (const exported of checker.getExportsOfModule(module)) {
        const symbol = exported.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported;
        if (symbol.flags & SymbolFlags.Type) {
          exports[`${specifier} type ${exported.name}`] = shapeOf(checker.getDeclaredTypeOfSymbol(symbol));
        }
        if (values.has(exported.name)) {
          exports[`${specifier} value ${exported.name}`] = shapeOf(checker.getTypeOfSymbol(symbol));
        }
      }
    }
    return { exports, types };
  } finally {
    compiler.close();
  }
}

const isForeign = (symbol) => symbol.declarations.some(({ path }) => /\/node_modules\/|^bundled:/.test(path));
const isNamed = (symbol) => symbol !== undefined && !symbol.name.startsWith('__');
const isForeignType = (type) => isNamed(type.getSymbol()) && isForeign(type.getSymbol());
const isOurObject = (type) => type.isObjectType() && !isForeignType(type);
const nonEmpty = (list) => (list.length > 0 ? list : undefined);

function describer(checker) {
  const types = {};
  const shapes = new Map();

  function shapeOf(type) {
    if (type.isErrorType()) throw new Error('A declaration names a type that is missing. Run: pnpm build');
    if (!shapes.has(type.id)) shapes.set(type.id, describe(type));
    return shapes.get(type.id);
  }

  function describe(type) {
    if (type.isTypeParameter()) {
      // Its name is not public. Meanwhile `unknown` ends a constraint that names the parameter itself.
      shapes.set(type.id, 'unknown');
      const constraint = type.getConstraint();
      return constraint ? shapeOf(constraint) : 'unknown';
    }
    if (type.isIntersectionType() && type.getTypes().every(isOurObject)) {
      return entryFor(type, type.getAliasSymbol()?.name ?? 'anonymous', () => structureOf(type));
    }
    if (type.isUnionType() || type.isIntersectionType()) {
      const parts = () => ({ [type.isUnionType() ? 'union' : 'all']: type.getTypes().map(shapeOf) });
      const alias = type.getAliasSymbol();
      return alias ? entryFor(type, alias.name, parts) : parts();
    }
    if (type.flags & TypeFlags.UniqueESSymbol) return 'symbol';
    if (!type.isObjectType()) return checker.typeToString(type);

    const args = () => nonEmpty(type.isTypeReference() ? checker.getTypeArguments(type).map(shapeOf) : []);
    if (type.isTupleType()) return { name: `tuple(${type.getTarget().elementFlags})`, args: args() };
    const symbol = type.getSymbol();
    if (isForeignType(type)) return { name: symbol.name, args: args() };
    const name = [type.getAliasSymbol(), symbol].find(isNamed)?.name ?? 'anonymous';
    return entryFor(type, name, () => structureOf(type, symbol));
  }

  /** The entry is named before it is filled, because a type may refer to itself. */
  function entryFor(type, name, fill) {
    let key = `#${name}`;
    for (let count = 2; key in types; count++) key = `#${name} ${count}`;
    types[key] = undefined;
    shapes.set(type.id, key);
    types[key] = fill();
    return key;
  }

  function structureOf(type, symbol) {
    const members = {};
    for (const member of type.getProperties()) {
      // Well-known symbols end in a number that differs from run to run.
      const name = member.name.replace(/^__@(\w+)@\d+$/, '[$1]');
      const isInherited = member.declarations.length > 0 && isForeign(member);
      if (name.includes('#') || isInherited || isPrivate(member.valueDeclaration)) continue;
      const mark = member.flags & SymbolFlags.Optional ? '?' : '';
      members[name + mark] = shapeOf(checker.getTypeOfSymbol(member));
    }
    for (const { keyType, valueType } of type.getIndexInfos()) {
      members[`[${checker.typeToString(keyType)}]`] = shapeOf(valueType);
    }
    const constructs = type.getConstructSignatures().filter(({ declaration }) => !isPrivate(declaration));
    return {
      isClass: symbol?.flags & SymbolFlags.Class ? true : undefined,
      members,
      calls: nonEmpty(type.getCallSignatures().map(signatureOf)),
      constructs: nonEmpty(constructs.map(signatureOf)),
    };
  }

  function signatureOf(signature) {
    const nodes = signature.getParameters().map((symbol) => [symbol, symbol.valueDeclaration?.resolve()]);
    return {
      parameters: nodes.map(([symbol]) => shapeOf(checker.getTypeOfSymbol(symbol))),
      required: nodes.filter(([, node]) => !node?.questionToken && !node?.dotDotDotToken).length,
      returns: shapeOf(signature.getReturnType()),
    };
  }

  return { shapeOf, types };
}

function isPrivate(declaration) {
  return declaration?.resolve().modifiers?.some(({ kind }) => kind === SyntaxKind.PrivateKeyword);
}
