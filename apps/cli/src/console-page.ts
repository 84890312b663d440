// The console's page is not published. scripts/embed-pages.js replaces this module's output with the page itself.
export * from '@actect/console';
