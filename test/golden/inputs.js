// What went into the golden stores. It must never change.

export const MADE_AT = Date.UTC(2027, 0, 2);

const pageOf = (index) => `page-${String(index).padStart(3, '0')}`;

/** Several blocks of rows, with negative values and both widths of exception, and then a row wider than a block. */
export const FIRST_DAY = [
  ...Array.from({ length: 700 }, (_, index) => ({ row: pageOf(index), column: 'c:views', delta: { 5: 2 ** 30, 600: 2 ** 45, 601: -9 }[index] ?? index % 7 })),
  ...Array.from({ length: 1100 }, (_, index) => ({ row: 'wide', column: `c:${1000 + index}`, delta: index })),
];

export const SECOND_DAY = 'page-000\tviews\t5\nwide\t2099\t1\n';
export const SECOND_OPTIONS = { id: 'second', row: 1, qualifier: 2, value: 3 };
