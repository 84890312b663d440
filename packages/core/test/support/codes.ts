export const ALGORITHMS = ['ES256', 'EdDSA'];

/** The code that `action` is refused with, or `'accepted'`. An error without a code is thrown on. */
export function codeOf(action) {
  const toCode = (error) => {
    if (error.name !== 'CoreError') throw error;
    return error.code;
  };
  try {
    const result = action();
    return result instanceof Promise ? result.then(() => 'accepted', toCode) : 'accepted';
  } catch (error) {
    return toCode(error);
  }
}
