from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Answer(_message.Message):
    __slots__ = ["action", "actions", "move", "moves", "policy", "proven", "value", "visits"]
    ACTIONS_FIELD_NUMBER: _ClassVar[int]
    ACTION_FIELD_NUMBER: _ClassVar[int]
    MOVES_FIELD_NUMBER: _ClassVar[int]
    MOVE_FIELD_NUMBER: _ClassVar[int]
    POLICY_FIELD_NUMBER: _ClassVar[int]
    PROVEN_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    VISITS_FIELD_NUMBER: _ClassVar[int]
    action: int
    actions: _containers.RepeatedScalarFieldContainer[int]
    move: str
    moves: _containers.RepeatedScalarFieldContainer[str]
    policy: _containers.RepeatedScalarFieldContainer[float]
    proven: bool
    value: float
    visits: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, action: _Optional[int] = ..., move: _Optional[str] = ..., value: _Optional[float] = ..., actions: _Optional[_Iterable[int]] = ..., policy: _Optional[_Iterable[float]] = ..., visits: _Optional[_Iterable[int]] = ..., moves: _Optional[_Iterable[str]] = ..., proven: bool = ...) -> None: ...

class Answers(_message.Message):
    __slots__ = ["answers", "steps"]
    ANSWERS_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    answers: _containers.RepeatedCompositeFieldContainer[Answer]
    steps: int
    def __init__(self, answers: _Optional[_Iterable[_Union[Answer, _Mapping]]] = ..., steps: _Optional[int] = ...) -> None: ...

class Error(_message.Message):
    __slots__ = ["code", "message"]
    class Code(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    BAD_REQUEST: Error.Code
    BUSY: Error.Code
    CODE_FIELD_NUMBER: _ClassVar[int]
    FAILED: Error.Code
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    UNAUTHORISED: Error.Code
    UNSPECIFIED: Error.Code
    code: Error.Code
    message: str
    def __init__(self, code: _Optional[_Union[Error.Code, str]] = ..., message: _Optional[str] = ...) -> None: ...

class ListModels(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class Model(_message.Message):
    __slots__ = ["description", "follows", "game", "name", "steps"]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    FOLLOWS_FIELD_NUMBER: _ClassVar[int]
    GAME_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    description: str
    follows: bool
    game: str
    name: str
    steps: int
    def __init__(self, name: _Optional[str] = ..., game: _Optional[str] = ..., description: _Optional[str] = ..., steps: _Optional[int] = ..., follows: bool = ...) -> None: ...

class Models(_message.Message):
    __slots__ = ["models"]
    MODELS_FIELD_NUMBER: _ClassVar[int]
    models: _containers.RepeatedCompositeFieldContainer[Model]
    def __init__(self, models: _Optional[_Iterable[_Union[Model, _Mapping]]] = ...) -> None: ...

class Position(_message.Message):
    __slots__ = ["actions", "moves", "start"]
    ACTIONS_FIELD_NUMBER: _ClassVar[int]
    MOVES_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    actions: _containers.RepeatedScalarFieldContainer[int]
    moves: _containers.RepeatedScalarFieldContainer[str]
    start: str
    def __init__(self, start: _Optional[str] = ..., actions: _Optional[_Iterable[int]] = ..., moves: _Optional[_Iterable[str]] = ...) -> None: ...

class Query(_message.Message):
    __slots__ = ["game", "model", "notation", "positions", "simulations"]
    GAME_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    NOTATION_FIELD_NUMBER: _ClassVar[int]
    POSITIONS_FIELD_NUMBER: _ClassVar[int]
    SIMULATIONS_FIELD_NUMBER: _ClassVar[int]
    game: str
    model: str
    notation: bool
    positions: _containers.RepeatedCompositeFieldContainer[Position]
    simulations: int
    def __init__(self, model: _Optional[str] = ..., game: _Optional[str] = ..., positions: _Optional[_Iterable[_Union[Position, _Mapping]]] = ..., simulations: _Optional[int] = ..., notation: bool = ...) -> None: ...

class Request(_message.Message):
    __slots__ = ["evaluate", "id", "list_models", "search", "token", "version"]
    EVALUATE_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    LIST_MODELS_FIELD_NUMBER: _ClassVar[int]
    SEARCH_FIELD_NUMBER: _ClassVar[int]
    TOKEN_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    evaluate: Query
    id: int
    list_models: ListModels
    search: Query
    token: str
    version: int
    def __init__(self, version: _Optional[int] = ..., id: _Optional[int] = ..., token: _Optional[str] = ..., list_models: _Optional[_Union[ListModels, _Mapping]] = ..., evaluate: _Optional[_Union[Query, _Mapping]] = ..., search: _Optional[_Union[Query, _Mapping]] = ...) -> None: ...

class Response(_message.Message):
    __slots__ = ["answers", "error", "id", "models"]
    ANSWERS_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    MODELS_FIELD_NUMBER: _ClassVar[int]
    answers: Answers
    error: Error
    id: int
    models: Models
    def __init__(self, id: _Optional[int] = ..., error: _Optional[_Union[Error, _Mapping]] = ..., models: _Optional[_Union[Models, _Mapping]] = ..., answers: _Optional[_Union[Answers, _Mapping]] = ...) -> None: ...
