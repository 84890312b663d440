// A screen shows long lists a part at a time, and paper must have all of them.

/** Of one list or table. This is over a hundred sheets, and the page says what it left off. */
export const MAX_PRINTED_ROWS = 5000;

const layouts = new WeakMap<Node, (isPrinting: boolean) => void>();

/** `layOut` is called before and after each printing, for as long as the element is on the page. */
export function whenPrinted<Part extends Element>(
  element: Part,
  layOut: (isPrinting: boolean) => void,
): Part {
  layouts.set(element, layOut);
  return element;
}

export function setPrinting(isPrinting: boolean): void {
  // A walker also visits what the layouts add as it goes, such as a list inside a list.
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_ELEMENT);
  while (walker.nextNode()) layouts.get(walker.currentNode)?.(isPrinting);
}
