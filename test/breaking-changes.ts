// Compares two descriptions from scripts/declarations.js.
//
// Nothing may go missing anywhere. What else counts depends on the role of a type: the user makes what is
// `given`, such as options or a store, and reads what is `received`. A type that is only `named` has no role.
const OPPOSITE = { given: 'received', received: 'given', named: 'named' };
const PRIMITIVES = ['undefined', 'null', 'string', 'number', 'bigint', 'unknown'];
const READONLY = { Array: 'ReadonlyArray', Map: 'ReadonlyMap', Set: 'ReadonlySet' };

/** Gives one line for each way in which `current` would break a program written against `released`. */
export function breakingChanges(released, current) {
  const compared = new Map();
  const resolve = ({ types }, shape) => (typeof shape === 'string' && types[shape]) || shape;
  const alternatives = (description, shape) => resolve(description, shape).union ?? [shape];
  const under = (step, faults) => faults.map((fault) => `${step}${fault}`);

  /** Types refer to themselves, so a pair that is being compared counts as compatible meanwhile. */
  function compare(before, after, role) {
    const pair = JSON.stringify([before, after, role]);
    if (!compared.has(pair)) {
      compared.set(pair, []);
      compared.set(pair, compareAlternatives(before, after, role));
    }
    return compared.get(pair);
  }

  function compareAlternatives(before, after, role) {
    const [olds, news] = [alternatives(released, before), alternatives(current, after)];
    if (olds.length === 1 && news.length === 1) {
      return compareOne(resolve(released, before), resolve(current, after), role);
    }
    const lost = olds
      .filter((old) => old !== 'undefined' || role === 'given')
      .filter((old) => old in released.types || !news.includes(old))
      .flatMap((old) => fewest(news.map((now) => compare(old, now, role))));
    const gained = news.filter(
      (now) => role === 'received' && PRIMITIVES.includes(now) && !olds.includes(now),
    );
    return [...lost, ...gained.map((now) => ` may now be ${now}`)];
  }

  function compareOne(old, now, role) {
    if (old === now) return [];
    if (role !== 'received' && (now === 'unknown' || (now === 'string' && old[0] === '"'))) return [];
    if (old.members && now.members) return compareObjects(old, now, old.isClass ? classRole(role) : role);
    if (old.all && now.all) {
      return old.all.flatMap((part) => fewest(now.all.map((other) => compare(part, other, role))));
    }
    const [wide, narrow] = role === 'received' ? [old, now] : [now, old];
    if (old.name && (old.name === now.name || (wide.name && READONLY[narrow.name] === wide.name))) {
      return (old.args ?? []).flatMap((arg, index) => compare(arg, now.args[index], role));
    }
    return [` is no longer ${old.name ?? (typeof old === 'string' ? old : 'of its type')}`];
  }

  function compareObjects(old, now, role) {
    const faults = [];
    for (const [key, shape] of Object.entries(old.members)) {
      const name = key.replace(/\?$/, '');
      const keyNow = [name, `${name}?`].find((candidate) => Object.hasOwn(now.members, candidate));
      if (keyNow === undefined) faults.push(`.${name} is gone`);
      else faults.push(...under(`.${name}`, compare(shape, now.members[keyNow], role)));
    }
    for (const key of Object.keys(now.members)) {
      const isNewDuty = role === 'given' && !/[?\]]$/.test(key) && !Object.hasOwn(old.members, key);
      if (isNewDuty) faults.push(`.${key} is now required`);
    }
    for (const kind of ['calls', 'constructs']) {
      for (const signature of old[kind] ?? []) {
        const overloads = (now[kind] ?? []).map((other) => compareSignatures(signature, other, role));
        faults.push(...(overloads.length > 0 ? fewest(overloads) : [' can no longer be called']));
      }
    }
    return faults;
  }

  function compareSignatures(old, now, role) {
    const faults = old.parameters.flatMap((shape, index) =>
      index < now.parameters.length
        ? under(`(argument ${index + 1})`, compare(shape, now.parameters[index], OPPOSITE[role]))
        : [`(argument ${index + 1}) is gone`],
    );
    if (role === 'received' && now.required > old.required) faults.push(' needs more arguments');
    if (old.returns !== 'void') faults.push(...under('()', compare(old.returns, now.returns, role)));
    return faults;
  }

  return Object.entries(released.exports).flatMap(([name, shape]) => {
    if (!(name in current.exports)) return [`${name} is gone`];
    return under(
      name,
      compare(shape, current.exports[name], name.includes(' value ') ? 'received' : 'named'),
    );
  });
}

/** Users pass on the instances that our classes made, so a class may gain members. */
const classRole = (role) => (role === 'given' ? 'received' : role);

/** The faults of the closest candidate. One of another kind altogether is the least close. */
function fewest(candidates) {
  const distance = (faults) => (faults[0]?.startsWith(' is no longer') ? Number.MAX_VALUE : faults.length);
  return candidates.reduce((best, faults) => (distance(faults) < distance(best) ? faults : best));
}
