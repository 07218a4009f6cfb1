/** How the installation presents itself to merchants. */
export interface Brand {
  name: string;
  logo?: { bytes: Uint8Array; contentType: string };
  /** As `#rrggbb`. */
  color?: string;
}

export const DEFAULT_BRAND_NAME = 'Payhook';
