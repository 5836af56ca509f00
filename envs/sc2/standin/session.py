"""The game's protocol: which request is valid in which status, and what the stand-in refuses."""

from pathlib import PureWindowsPath

from google.protobuf.message import DecodeError
from s2clientprotocol import sc2api_pb2 as api

from envs.sc2.install import MAPS_FOLDER, STANDIN_NAME, packaged_map
from envs.sc2.interface import MAP_NAMES, Action
from envs.sc2.spaces import CAMERA_WIDTH
from envs.sc2.standin import static
from envs.sc2.standin.layout import BUILD
from envs.sc2.standin.match import Match

_PLAYING = (api.in_game, api.ended)
_ANY = (api.launched, api.init_game, *_PLAYING)
# The requests that are served, each by the method of its name.
_VALID_IN = {
    "ping": _ANY,
    "available_maps": _ANY,
    "quit": _ANY,
    "create_game": (api.launched, *_PLAYING),
    "join_game": (api.init_game,),
    "restart_game": _PLAYING,
    "leave_game": _PLAYING,
    "game_info": _PLAYING,
    "data": _PLAYING,
    "observation": _PLAYING,
    "action": (api.in_game,),
    "step": (api.in_game,),
}
_MAPS_ONLY = f"plays only these maps, unedited: {', '.join(MAP_NAMES)}"


class Refusal(Exception):
    """Completes the sentence "The Rallypoint stand-in ..."."""


class Session:
    """One client's dealings with the stand-in. A request that fails leaves the status as it was."""

    def __init__(self) -> None:
        self._status = api.launched

    @property
    def has_quit(self) -> bool:
        return self._status == api.quit

    def answer(self, message: bytes) -> bytes:
        """From a serialised Request to a serialised Response."""
        request, response = api.Request(), api.Response()
        try:
            request.ParseFromString(message)
            self._serve(request, response)
        except DecodeError:
            response = api.Response(error=[f"The {STANDIN_NAME} cannot parse this message as a Request."])
        except Refusal as refusal:
            response = api.Response(error=[f"The {STANDIN_NAME} {refusal}."])
        except ValueError as error:  # a size that the simulator refuses, or text that is not UTF-8
            response = api.Response(error=[f"The {STANDIN_NAME} refuses this request: {error}"])
        if request.HasField("id"):
            response.id = request.id
        response.status = self._status
        return response.SerializeToString()

    def _serve(self, request: api.Request, response: api.Response) -> None:
        name = request.WhichOneof("request")
        if name is None:
            raise Refusal("got an empty request")
        if name not in _VALID_IN:
            raise Refusal("neither saves nor plays replays" if "replay" in name else f"does not support {name}")
        if self._status not in _VALID_IN[name]:
            raise Refusal(f"cannot serve {name} in status {api.Status.Name(self._status)}")
        reply = getattr(response, name)
        reply.SetInParent()
        getattr(self, f"_{name}")(getattr(request, name), reply)

    def _ping(self, request: api.RequestPing, reply: api.ResponsePing) -> None:
        reply.game_version, reply.data_version = f"4.10.0.{BUILD}", STANDIN_NAME
        reply.base_build = reply.data_build = BUILD

    def _available_maps(self, request: api.RequestAvailableMaps, reply: api.ResponseAvailableMaps) -> None:
        reply.local_map_paths.extend(f"{MAPS_FOLDER.name}/{name}.SC2Map" for name in MAP_NAMES)

    def _quit(self, request: api.RequestQuit, reply: api.ResponseQuit) -> None:
        self._status = api.quit

    def _create_game(self, request: api.RequestCreateGame, reply: api.ResponseCreateGame) -> None:
        if [player.type for player in request.player_setup] != [api.Participant]:
            raise Refusal("plays with one participant and no second player")
        if request.realtime:
            raise Refusal("cannot play in real time")
        self._map_name, self._setup = _identify_map(request.local_map), request
        self._status = api.init_game

    def _join_game(self, request: api.RequestJoinGame, reply: api.ResponseJoinGame) -> None:
        if request.HasField("observed_player_id"):
            raise Refusal("takes no observers")
        _check_options(request.options)
        seed = self._setup.random_seed if self._setup.HasField("random_seed") else None
        self._match = Match(self._map_name, request.options, seed, self._setup.disable_fog)
        self._joined, self._status, reply.player_id = request, api.in_game, 1

    def _restart_game(self, request: api.RequestRestartGame, reply: api.ResponseRestartGame) -> None:
        self._match.restart()
        self._status = api.in_game

    def _leave_game(self, request: api.RequestLeaveGame, reply: api.ResponseLeaveGame) -> None:
        self._status = api.launched

    def _game_info(self, request: api.RequestGameInfo, reply: api.ResponseGameInfo) -> None:
        static.write_game_info(self._match.game, self._joined, reply)
        reply.local_map_path = self._setup.local_map.map_path

    def _data(self, request: api.RequestData, reply: api.ResponseData) -> None:
        static.write_data(request, reply)

    def _observation(self, request: api.RequestObservation, reply: api.ResponseObservation) -> None:
        self._match.observe(reply)

    def _action(self, request: api.RequestAction, reply: api.ResponseAction) -> None:
        reply.result.extend([self._match.act(action) for action in request.actions])

    def _step(self, request: api.RequestStep, reply: api.ResponseStep) -> None:
        if self._match.game.advance(request.count if request.HasField("count") else 1):
            self._status = api.ended
        reply.simulation_loop = int(self._match.game.state["loop"])


def _identify_map(local_map: api.LocalMap) -> str:
    """As in the game, a map's data counts before its path. So an edited map is not played by the original's rules."""
    for name in MAP_NAMES:
        if local_map.map_data:
            if local_map.map_data == packaged_map(name).read_bytes():
                return name
        elif PureWindowsPath(str(local_map.map_path)).name == f"{name}.SC2Map":
            return name
    raise Refusal(_MAPS_ONLY)


def _check_options(options: api.InterfaceOptions) -> None:
    layers = options.feature_layer
    if options.HasField("render"):
        raise Refusal("draws no RGB pictures; ask for feature layers")
    if layers.crop_to_playable_area or options.raw_crop_to_playable_area:
        raise Refusal("cannot crop to the playable area")
    if options.HasField("feature_layer") and layers.width != CAMERA_WIDTH:
        raise Refusal(f"has a camera {CAMERA_WIDTH} units wide, not {layers.width:g}")
    if any(size.x != size.y for size in (layers.resolution, layers.minimap_resolution)):
        raise Refusal("draws only square screens and minimaps")


def warm_up(map_name: str) -> None:
    """Compiles what a game of this map needs, which could take longer than PySC2 waits for an answer."""
    options = api.InterfaceOptions(raw=True)
    for size in options.feature_layer.resolution, options.feature_layer.minimap_resolution:
        size.x = size.y = 16
    match = Match(map_name, options, 0, False)
    match.game.act([0] * len(Action))
    match.game.move_camera((0.0, 0.0))
    match.game.advance(1)
    match.observe(api.ResponseObservation())
