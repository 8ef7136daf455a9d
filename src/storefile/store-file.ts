import { Slab } from '../base/bytes.js';
import { damaged } from '../base/errors.js';
import { type BlockCache, type CacheCounts, Shelf } from './block-cache.js';
import { BlockIndex } from './block-index.js';
import { Dictionary } from './dictionary.js';
import { type Extent, type FileInfo, type FileSource, type Footer, readFooter, readSealed } from './footer.js';

interface Contents {
  footer: Omit<Footer, 'index'>;
  index: BlockIndex;
  blocks: Shelf<DataView>;
  dictionaries: Shelf<Dictionary>;
}

/** Reads one store file. Nothing is read until it is needed, and nothing is used before its checksum is checked. */
export class StoreFile {
  readonly info: FileInfo;
  readonly source: FileSource;
  readonly firstRow: Slab;
  readonly lastRow: Slab;
  readonly cache: BlockCache | undefined;
  private readonly counts: CacheCounts;
  private loaded: Contents | undefined = undefined;
  private bloomWords: Int32Array | undefined = undefined;

  /** A file without a cache is meant to be read once, from start to end. */
  constructor(source: FileSource, info: FileInfo, cache?: BlockCache, counts: CacheCounts = { hits: 0, misses: 0 }) {
    this.counts = counts;
    this.source = source;
    this.info = info;
    this.cache = cache;
    this.firstRow = Slab.of(info.firstRow);
    this.lastRow = Slab.of(info.lastRow);
  }

  get contents(): Contents {
    return this.loaded ?? this.load();
  }

  private load(): Contents {
    const { source, info, cache } = this;
    const { footer: { index: packedIndex, ...footer }, sizeBytes, checksum } = readFooter(source);
    if (sizeBytes !== info.sizeBytes || checksum !== info.checksum) throw damaged(source.path, 0, 'it is not the file that was committed under this name');
    const index = new BlockIndex(packedIndex);
    const shelf = <Item>(count: number): Shelf<Item> => cache?.createShelf(count) ?? new Shelf(count, 0);
    return (this.loaded = { footer, index, blocks: shelf(index.blockCount), dictionaries: shelf(footer.dictionaries.length) });
  }

  get bloom(): Int32Array {
    return this.bloomWords ?? this.readBloom();
  }

  private readBloom(): Int32Array {
    const { bytes, length } = readSealed(this.source, this.contents.footer.bloom);
    return (this.bloomWords = new Int32Array(bytes.buffer, 0, length / 4));
  }

  /** A block, through the cache. */
  block(number: number): DataView {
    const { blocks } = this.contents;
    const cached = blocks.items[number];
    if (!cached) return this.readBlock(number);
    this.counts.hits++;
    this.cache!.touch(blocks, number);
    return cached;
  }

  private readBlock(number: number): DataView {
    const { blocks, index } = this.contents;
    const { view } = readSealed(this.source, [index.offsets[number], index.lengths[number]]);
    this.counts.misses++;
    this.cache?.add(blocks, number, view, view.byteLength);
    return view;
  }

  dictionary(number: number): Dictionary {
    const { dictionaries, footer } = this.contents;
    const cached = dictionaries.items[number];
    if (!cached) return this.readDictionary(number, footer.dictionaries[number]);
    this.cache!.touch(dictionaries, number);
    return cached;
  }

  private readDictionary(number: number, extent: Extent): Dictionary {
    const { bytes, length } = readSealed(this.source, extent);
    const dictionary = new Dictionary(bytes.subarray(0, length));
    this.cache?.add(this.contents.dictionaries, number, dictionary, dictionary.memoryBytes);
    return dictionary;
  }

  /** Frees the descriptor and the memory. A later read starts afresh. */
  close(): void {
    if (this.loaded) for (const shelf of [this.loaded.blocks, this.loaded.dictionaries]) this.cache?.clear(shelf);
    this.loaded = this.bloomWords = undefined;
    this.source.close();
  }
}
