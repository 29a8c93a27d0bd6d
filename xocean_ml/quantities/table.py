"""The one table of quantities. It feeds look-up, conversion, checks, output attributes, plots and docs."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Quantity:
    """What the package knows of one kind of variable. Limits are in `units`."""

    name: str
    long_name: str
    units: str | None = None
    #: CF names that identify it. Outputs take the first that suits their units (see `standard_name`).
    standard_names: tuple[str, ...] = ()
    #: Other names, in lower case.
    aliases: tuple[str, ...] = ()
    #: A formula or a model takes no value outside this range.
    plausible: tuple[float, float] = (-math.inf, math.inf)
    #: A value inside one of these ranges proves that the unit is wrong: (low, high, what it really is).
    mislabelled: tuple[tuple[float, float, str], ...] = ()
    #: A cmocean colour map.
    colormap: str = "haline"
    #: In g mol-1, where a mass concentration is unambiguous.
    molar_mass: float | None = None
    #: The detection limit, which stands in for smaller values under a logarithm.
    floor: float | None = None
    #: Whether the values span decades, and are best fitted and drawn as logarithms.
    lognormal: bool = False
    #: Whether the values mean the same without a unit.
    unit_optional: bool = False
    #: A quantity that means the same at the sea surface.
    surface_twin: str | None = None
    #: Whether the Black and Caspian seas are left out, as their chemistry is their own (Mete et al. 2023).
    open_sea_only: bool = False
    #: For an amount that cannot be negative: how far below zero a model's numerics, or a blank, may put it.
    #: A formula or a model counts such a value as zero.
    undershoot: float = 0.0
    #: Whether its other names count only beside a unit. A bare "theta" may be an angle.
    alias_needs_unit: bool = False

    def standard_name(self, units: str | None) -> str | None:
        """The CF name for this quantity in `units` (normalised), or None where CF has none."""
        per_mass = "kg-1" in (units or "")
        for name in self.standard_names:
            in_moles = name.startswith(("mole_concentration", "moles_of"))
            if in_moles and "mol" not in (units or ""):
                continue
            if "concentration" in name and per_mass:
                continue
            if "per_unit_mass" in name and not per_mass:
                continue
            if name.startswith("net_primary_productivity") and "mol" in (units or ""):
                continue
            return name
        return None


_KELVIN = ((200.0, 400.0, "kelvin"), (-290.0, -200.0, "degrees Celsius"))
_SEA_TEMPERATURE = (-5.0, 50.0)
_SALINITY = (0.0, 70.0)


def _solute(species: str) -> tuple[str, str]:
    return (
        f"mole_concentration_of_{species}_in_sea_water",
        f"moles_of_{species}_per_unit_mass_in_sea_water",
    )


def _emission(species: str) -> tuple[str]:
    return (f"tendency_of_atmosphere_mass_content_of_{species}_due_to_emission",)


# fmt: off
_ROWS = (
    Quantity("lat", "latitude", "degrees_north", ("latitude",), ("latitude", "nav_lat", "lat_rho"),
             (-90.001, 90.001), unit_optional=True),
    Quantity("lon", "longitude", "degrees_east", ("longitude",), ("longitude", "long", "nav_lon", "lon_rho"),
             (-720, 720), unit_optional=True),
    Quantity("depth", "depth", "m", ("depth",),
             ("deptht", "lev", "olevel", "z_t", "z_l", "st_ocean", "sample_depth"), (-5, 11_100), colormap="deep"),
    Quantity("pressure", "sea pressure", "dbar", ("sea_water_pressure_due_to_sea_water", "sea_water_pressure"),
             ("pres", "press", "ctdprs"), (-5, 11_500), colormap="deep"),
    Quantity("time", "time", None, ("time",), ("date", "datetime", "date_time", "valid_time"),
             unit_optional=True),
    Quantity("month", "month of the year", "1", plausible=(1, 12), unit_optional=True),
    Quantity("temperature", "in situ temperature", "degree_Celsius",
             ("sea_water_temperature", "sea_water_potential_temperature", "sea_water_conservative_temperature"),
             ("temp", "t_an", "ctdtmp", "thetao", "votemper", "toce", "water_temp"), _SEA_TEMPERATURE, _KELVIN,
             "thermal", surface_twin="sst"),
    Quantity("salinity", "practical salinity", "1",
             ("sea_water_practical_salinity", "sea_water_salinity", "sea_water_absolute_salinity"),
             ("sal", "salt", "psal", "s_an", "ctdsal", "salnty", "so", "vosaline", "soce"), _SALINITY,
             unit_optional=True, surface_twin="sss"),
    Quantity("sst", "sea surface temperature", "degree_Celsius",
             ("sea_surface_temperature", "sea_surface_foundation_temperature"), ("tos", "analysed_sst", "sosstsst"),
             _SEA_TEMPERATURE, _KELVIN, "thermal", surface_twin="temperature"),
    Quantity("sss", "sea surface salinity", "1", ("sea_surface_salinity",), ("sos", "sosaline"), _SALINITY,
             unit_optional=True, surface_twin="salinity"),
    Quantity("oxygen", "dissolved oxygen", "umol kg-1",
             (_solute("dissolved_molecular_oxygen")[0], _solute("oxygen")[1]),
             ("o2", "oxy", "o_an", "doxy", "ctdoxy", "o2os"), (-5, 1000), colormap="matter", molar_mass=31.998,
             undershoot=300),
    # `temperature` comes first, and so keeps a model's `thetao`, which has this standard name.
    Quantity("potential_temperature", "potential temperature", "degree_Celsius",
             ("sea_water_potential_temperature",), ("theta", "ptemp", "potemp", "pottemp", "pot_temp", "ptmp"),
             _SEA_TEMPERATURE, _KELVIN, "thermal", alias_needs_unit=True),
    # The range admits files that hold the whole density, 1026 for 26.
    Quantity("sigma0", "potential density anomaly (sigma-0)", "kg m-3", ("sea_water_sigma_theta",),
             ("sigma_0", "sig0", "sigma_theta", "sigmatheta", "sigtheta", "sigth", "potential_density_anomaly",
              "rhopot0", "pot_rho_0"), (-15, 1060), colormap="dense", unit_optional=True),
    Quantity("aou", "apparent oxygen utilisation", "umol kg-1",
             aliases=("apparent_oxygen_utilization", "apparent_oxygen_utilisation"), plausible=(-700, 700),
             colormap="matter", molar_mass=31.998, alias_needs_unit=True),
    Quantity("phosphate", "phosphate", "umol kg-1", _solute("phosphate"),
             ("po4", "p_an", "phspht", "dip", "po4os"), (-0.5, 50), colormap="matter", floor=0.01, undershoot=1),
    Quantity("nitrate", "nitrate", "umol kg-1", _solute("nitrate"), ("no3", "n_an", "nitrat", "no3os"),
             (-1, 500), colormap="matter", floor=0.01, undershoot=10),
    Quantity("silicate", "silicate", "umol kg-1", _solute("silicate"),
             ("si", "sio4", "sio2", "i_an", "silcat", "silicic_acid", "sios", "sio3"), (-2, 600),
             colormap="matter", floor=0.1, undershoot=10),
    Quantity("mld", "mixed-layer depth", "m",
             ("ocean_mixed_layer_thickness", "ocean_mixed_layer_thickness_defined_by_sigma_t",
              "ocean_mixed_layer_thickness_defined_by_sigma_theta"),
             ("mlotst", "m_an", "depth_mixed_layer", "mixed_layer_depth"), (0, 6000), colormap="deep", floor=1),
    Quantity("chl", "chlorophyll a", "mg m-3",
             ("mass_concentration_of_chlorophyll_a_in_sea_water", "mass_concentration_of_chlorophyll_in_sea_water",
              "mass_concentration_of_phytoplankton_expressed_as_chlorophyll_in_sea_water",
              "mass_concentration_chlorophyll_concentration_in_sea_water"),
             ("chlor_a", "chla", "chl_a", "chlorophyll", "chlorophyll_a", "chlos"), (0, 1000), colormap="algae",
             floor=0.001, lognormal=True, undershoot=0.1),
    Quantity("par", "daily photosynthetically available radiation", "mol m-2 d-1",
             ("surface_downwelling_photosynthetic_photon_flux_in_air",), plausible=(0, 100), colormap="solar",
             floor=0.001, undershoot=0.5),
    Quantity("ipar", "instantaneous photosynthetically available radiation", "mol m-2 s-1",
             plausible=(0, 0.01), colormap="solar"),
    Quantity("kd490", "diffuse attenuation at 490 nm", "m-1",
             ("volume_attenuation_coefficient_of_downwelling_radiative_flux_in_sea_water",), ("kd_490", "kd"),
             (0, 20), colormap="turbid"),
    Quantity("pic", "particulate inorganic carbon", "mol m-3", plausible=(-0.001, 5), colormap="turbid"),
    Quantity("nflh", "normalised fluorescence line height", "mW cm-2 um-1 sr-1", plausible=(-1, 10),
             colormap="algae"),
    Quantity("cdom", "absorption by dissolved and detrital matter at 443 nm", "m-1",
             aliases=("adg_443", "adg_443_giop"), plausible=(0, 20), colormap="turbid"),
    Quantity("ssha", "sea surface height anomaly", "m",
             ("sea_surface_height_above_mean_sea_level", "sea_surface_height_above_sea_level"), ("sla",),
             (-5, 5), colormap="balance"),
    Quantity("npp", "net primary production of carbon", "mg m-2 d-1",
             ("net_primary_productivity_of_biomass_expressed_as_carbon",
              "net_primary_mole_productivity_of_biomass_expressed_as_carbon_by_phytoplankton"), ("intpp",),
             (0, 50_000), colormap="algae", molar_mass=12.011, undershoot=50),
    Quantity("wind_speed", "wind speed at 10 m", "m s-1", ("wind_speed",), ("wspd", "wind", "si10", "sfcwind"),
             (0, 100), colormap="speed"),
    Quantity("wind_speed_squared", "mean of the squared wind speed", "m2 s-2", plausible=(0, 10_000),
             colormap="speed"),
    Quantity("eastward_wind", "eastward wind at 10 m", "m s-1", ("eastward_wind",), ("u10", "uas", "uwnd"),
             (-100, 100), colormap="balance"),
    Quantity("northward_wind", "northward wind at 10 m", "m s-1", ("northward_wind",), ("v10", "vas", "vwnd"),
             (-100, 100), colormap="balance"),
    Quantity("ice", "sea-ice area fraction", "1", ("sea_ice_area_fraction",),
             ("icec", "siconc", "sic", "ci", "aice", "sea_ice_fraction", "ice_fraction"), (-0.001, 1.001),
             ((2.0, 100.001, "percent"),), "ice", undershoot=0.01),
    Quantity("bathymetry", "depth of the sea floor", "m",
             ("sea_floor_depth_below_sea_surface", "sea_floor_depth_below_geoid"),
             ("bottom_depth", "bot_depth", "water_depth", "deptho"), (0, 11_200), colormap="deep"),
    Quantity("elevation", "height of the land or sea floor", "m", ("height_above_mean_sea_level",),
             ("rose", "topo"), (-11_200, 9000), colormap="topo"),
    Quantity("srd", "solar radiation dose in the mixed layer", "W m-2", plausible=(0, 1400), colormap="solar"),
    Quantity("euphotic_depth", "euphotic depth", "m", aliases=("zeu",), plausible=(0, 1000), colormap="deep"),
    Quantity("ncp", "net community production of carbon", "mg m-2 d-1", colormap="algae", molar_mass=12.011),
    Quantity("nflh_chl", "fluorescence line height over chlorophyll", "mW m3 cm-2 um-1 sr-1 mg-1",
             colormap="algae"),
    Quantity("fluorescence_yield", "fluorescence yield corrected for quenching", "1", colormap="algae"),
    Quantity("mld_max", "greatest monthly mixed-layer depth", "m", plausible=(0, 6000), colormap="deep"),
    Quantity("log_chl_mean", "decimal logarithm of the annual mean chlorophyll a in mg m-3", "1",
             colormap="algae"),
    Quantity("microplankton_fraction", "share of chlorophyll a in microphytoplankton", "1", plausible=(0, 1),
             colormap="algae"),
    Quantity("nanoplankton_fraction", "share of chlorophyll a in nanophytoplankton", "1", plausible=(0, 1),
             colormap="algae"),
    Quantity("picoplankton_fraction", "share of chlorophyll a in picophytoplankton", "1", plausible=(0, 1),
             colormap="algae"),
    Quantity("diatom_fraction", "share of chlorophyll a in diatoms", "1", plausible=(0, 1),
             colormap="algae"),
    Quantity("dinoflagellate_fraction", "share of chlorophyll a in dinoflagellates", "1", plausible=(0, 1),
             colormap="algae"),
    Quantity("green_algae_fraction", "share of chlorophyll a in green algae", "1", plausible=(0, 1),
             colormap="algae"),
    Quantity("prymnesiophyte_fraction", "share of chlorophyll a in prymnesiophytes", "1", plausible=(0, 1),
             colormap="algae"),
    Quantity("prokaryote_fraction", "share of chlorophyll a in prokaryotes", "1", plausible=(0, 1),
             colormap="algae"),
    Quantity("picoeukaryote_fraction", "share of chlorophyll a in picoeukaryotes", "1", plausible=(0, 1),
             colormap="algae"),
    Quantity("dms", "dimethyl sulfide", "nmol L-1", _solute("dimethyl_sulfide")[:1],
             ("swdms", "dimethyl_sulfide", "dimethylsulfide", "dmsos"), (0, 5000), colormap="matter",
             molar_mass=62.13, lognormal=True, undershoot=0.1),
    Quantity("dmspt", "total dimethylsulfoniopropionate", "nmol L-1", plausible=(0, 50_000), colormap="matter",
             lognormal=True),
    Quantity("barium", "dissolved barium", "nmol kg-1", aliases=("ba", "dba", "ba_d_conc_bottle"),
             plausible=(0, 5000), molar_mass=137.327, open_sea_only=True),
    Quantity("nickel", "dissolved nickel", "nmol kg-1", aliases=("ni", "ni_d_conc_bottle"), plausible=(0, 1000),
             molar_mass=58.693),
    Quantity("doc", "dissolved organic carbon", "umol kg-1", _solute("dissolved_organic_carbon")[:1],
             plausible=(0, 5000), colormap="turbid", molar_mass=12.011),
    Quantity("dic", "dissolved inorganic carbon", "umol kg-1", _solute("dissolved_inorganic_carbon"),
             ("tco2", "tcarbn", "dissic", "dissicos"), (20, 20_000), colormap="dense"),
    Quantity("alkalinity", "total alkalinity", "umol kg-1",
             ("sea_water_alkalinity_per_unit_mass_expressed_as_mole_equivalent",
              "sea_water_alkalinity_expressed_as_mole_equivalent"),
             ("talk", "alkali", "alk", "total_alkalinity", "talkos"), (20, 20_000), colormap="dense"),
    Quantity("ph", "pH", "1", ("sea_water_ph_reported_on_total_scale",),
             ("ph_in_situ_total",), (2, 12), colormap="tempo", unit_optional=True),
    Quantity("pco2", "partial pressure of carbon dioxide in sea water", "uatm",
             ("partial_pressure_of_carbon_dioxide_in_sea_water",
              "surface_partial_pressure_of_carbon_dioxide_in_sea_water"), ("spco2",), (0, 100_000), colormap="amp"),
    Quantity("fco2", "fugacity of carbon dioxide in sea water", "uatm",
             ("fugacity_of_carbon_dioxide_in_sea_water",), ("fco2rec", "sfco2"), (0, 100_000), colormap="amp"),
    Quantity("n2o", "dissolved nitrous oxide", "nmol kg-1", _solute("nitrous_oxide")[1:], ("nitrous_oxide",),
             (0, 20_000), colormap="matter", undershoot=1),
    Quantity("ch4", "dissolved methane", "nmol kg-1", (), ("methane",), (0, 1e8), colormap="matter", undershoot=1),
    Quantity("transfer_velocity", "gas transfer velocity", "cm h-1", colormap="speed"),
    Quantity("dms_flux", "sea-to-air flux of dimethyl sulfide", "umol m-2 d-1",
             ("surface_upward_mole_flux_of_dimethyl_sulfide",), colormap="amp", molar_mass=62.13),
    Quantity("dms_emission", "emission of dimethyl sulfide", "kg m-2 s-1", _emission("dimethyl_sulfide"),
             colormap="amp", molar_mass=62.13),
    Quantity("co2_flux", "sea-to-air flux of carbon dioxide", "umol m-2 d-1",
             ("surface_upward_mole_flux_of_carbon_dioxide",), colormap="balance"),
    Quantity("co2_emission", "emission of carbon dioxide", "kg m-2 s-1", _emission("carbon_dioxide"),
             colormap="balance"),
    Quantity("n2o_emission", "emission of nitrous oxide", "kg m-2 s-1", _emission("nitrous_oxide"), colormap="amp"),
    Quantity("ch4_emission", "emission of methane", "kg m-2 s-1", _emission("methane"), colormap="amp"),
    Quantity("omega_barite", "barite saturation state", "1", colormap="curl", unit_optional=True,
             open_sea_only=True),
    Quantity("barium_star", "barium less the value expected from silicate (Ba*)", "nmol kg-1",
             colormap="balance", open_sea_only=True),
    Quantity("saturation_horizon", "depth of the barite saturation horizon", "m", colormap="deep"),
    Quantity("saturation_horizon_deep", "depth below which barite is undersaturated again", "m", colormap="deep"),
)
# fmt: on

QUANTITIES = {quantity.name: quantity for quantity in _ROWS}
#: Quantities that have values over land too, and so do not show where the sea is.
ALSO_OVER_LAND = frozenset(
    {"wind_speed", "wind_speed_squared", "eastward_wind", "northward_wind", "par", "ipar", "elevation", "ice"}
)


def describe(name: str) -> Quantity:
    """The table's row for `name`, or a row with no limits for a tracer that it does not list."""
    return QUANTITIES.get(name) or Quantity(name, name)
