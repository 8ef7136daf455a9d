import javascript from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import typescript from 'typescript-eslint';

/** The folders of src, lowest first. Each may import only from those before it. */
const LAYERS = ['base', 'cell', 'storefile', 'merge', 'spill', 'memstore', 'manifest', 'read', 'compaction', 'input', 'load', 'query', 'writer', 'store', 'export', 'sql', 'flow', 'cli'];

const importsRunOneWay = LAYERS.slice(0, -1).map((layer, index) => ({
  files: [`src/${layer}/**`],
  rules: {
    'no-restricted-imports': ['error', { patterns: [{ regex: `^(\\.\\./)+(${LAYERS.slice(index + 1).join('|')})/`, message: `${layer} is a lower layer.` }] }],
  },
}));

export default defineConfig(
  { ignores: ['dist', '.tap'] },
  javascript.configs.recommended,
  { languageOptions: { globals: globals.node }, rules: { eqeqeq: 'error', 'prefer-const': 'error' } },
  {
    files: ['**/*.ts'],
    extends: [typescript.configs.recommended],
    rules: { '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }] },
  },
  {
    files: ['src/**/*.ts'],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/no-floating-promises': 'error',
      '@typescript-eslint/await-thenable': 'error',
      'no-restricted-syntax': ['error', { selector: 'ExportNamedDeclaration > VariableDeclaration[kind!="const"]', message: 'The build copies exports: see scripts/fix-bindings.js.' }],
    },
  },
  importsRunOneWay,
);
