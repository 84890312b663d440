// On a phone a panel fills the screen, so readers expect Back to close it. An open panel has one entry in the history.

const PANEL = 'panel';

let panel: HTMLDialogElement | undefined;
/** Whether the page has asked to go back itself, which the browser does only a moment later. */
let isGoingBack = false;

/** Call it each time that the dialog is opened. */
export function closeOnBack(dialog: HTMLDialogElement): void {
  panel = dialog;
  dialog.addEventListener('close', matchHistory);
  addEventListener('popstate', onBack);
  matchHistory();
}

function matchHistory(): void {
  const hasEntry = history.state === PANEL;
  if (isGoingBack || panel?.open === hasEntry) return;
  if (hasEntry) {
    isGoingBack = true;
    history.back();
  } else {
    // Otherwise the way back would undo a scroll that the panel asked for, as "Show in the graph" does.
    history.scrollRestoration = 'manual';
    history.pushState(PANEL, '');
  }
}

function onBack(): void {
  if (!isGoingBack) panel?.close();
  isGoingBack = false;
  matchHistory();
  setTimeout(() => {
    history.scrollRestoration = 'auto';
  });
}
